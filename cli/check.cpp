#include <hilo/check.hpp>
#include <hilo/error.hpp>
#include <map>
#include <memory>
#include <set>

#include "build_flags.hpp"
#include "case_folder.hpp"
#include "console.hpp"

namespace hilo::cli {
namespace {

namespace fs = std::filesystem;

struct CheckFlags {
  std::vector<std::string> paths;
  std::string device;
  double time_limit = 120;
};

// Finds the programs at or under some paths, in order, and each once.
class ProgramFinder {
 public:
  // A file that is named is taken whatever it is called. One that is missing fails like any other.
  void add(const fs::path& path) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) return add_program(path);
    if (!seen_.insert(fs::canonical(path)).second) return;
    if (const auto program = program_of_case(path); program && belongs_to_case(*program))
      return add_program(*program);
    for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(path), {})) {
      if (entry.filename().native().starts_with('.')) continue;
      const fs::path extension = entry.extension();
      const bool is_program = extension == ".mlir" || extension == ".mlirbc" || extension == ".jax";
      if (std::error_code ignored; is_program || fs::is_directory(entry, ignored)) add(entry);
    }
  }

  const std::vector<fs::path>& programs() const { return programs_; }

 private:
  void add_program(const fs::path& path) {
    if (seen_.insert(fs::absolute(path).lexically_normal()).second) programs_.push_back(path);
  }

  std::set<fs::path> seen_;
  std::vector<fs::path> programs_;
};

Verdict check_file(const fs::path& path, const std::string& uri) {
  // This process is expendable, and a result from the cache would not test the compiler.
  const CompileOptions options{.isolation = Isolation::in_process, .cache = false};
  const Device device = Device::open(uri);
  if (belongs_to_case(path)) return check_case(path, device, options);
  // The files allow 3 ULP from XLA's results, but IREE has approximations of its own.
  const bool allows_near = is_irees(device.uri());
  Verdict verdict;
  const Program program = Program::load(path);
  for (const CheckFailure& failure :
       run_checks(program, with_enough_siblings(device, program.device_count()), options)) {
    verdict.cause += failure.cause + '\n';
    if (!allows_near || !failure.is_near) verdict.kind = Verdict::Kind::failed;
  }
  return verdict;
}

// A device that does not open would otherwise fail every file. Returns how many clients it can have at once.
std::size_t try_device(const std::string& uri) {
  std::string platform;
  run_jobs({.count = 1,
            .work = [&](std::size_t) { return Verdict{Verdict::Kind::passed, Device::open(uri).platform()}; },
            .conclude =
                [&](std::size_t, const Verdict& verdict) {
                  if (verdict.kind == Verdict::Kind::failed)
                    throw Error(ErrorCode::engine_failed, verdict.cause);
                  platform = verdict.cause;
                },
            .time_limit = std::chrono::minutes(5)});
  return platform == "cpu" ? SIZE_MAX : 1;  // A client may take all of an accelerator's memory.
}

std::string listing(const fs::path& path, const Verdict& verdict) {
  const std::string_view label = verdict.kind == Verdict::Kind::failed    ? "FAILED  "
                                 : verdict.kind == Verdict::Kind::skipped ? "skipped "
                                                                          : "near    ";
  std::string text = concat(label, printable(path.native()), '\n');
  std::istringstream lines(verdict.cause);
  for (std::string line; std::getline(lines, line);) text += "        " + printable(line) + '\n';
  return text;
}

Status check(const CheckFlags& flags) {
  ProgramFinder finder;
  for (const std::string& path : flags.paths) finder.add(path);
  const std::vector<fs::path>& programs = finder.programs();

  std::map<Verdict::Kind, std::size_t> counts;
  const auto summary = [&] {
    return concat(counts[Verdict::Kind::passed], " passed, ", counts[Verdict::Kind::failed], " failed, ",
                  counts[Verdict::Kind::skipped], " skipped");
  };
  const auto conclude = [&](std::size_t job, const Verdict& verdict) {
    ++counts[verdict.kind];
    if (verdict.kind != Verdict::Kind::passed || !verdict.cause.empty()) {
      erase_progress();
      print(listing(programs[job], verdict));
    }
    show_progress(concat(job + 1, " of ", programs.size(), ": ", summary()));
  };
  run_jobs({.count = programs.size(),
            .work = [&](std::size_t job) { return check_file(programs[job], flags.device); },
            .conclude = conclude,
            .time_limit = std::chrono::duration<double>(flags.time_limit),
            .most_at_once = try_device(flags.device)});
  erase_progress();
  if (programs.empty()) report("found no .mlir, .mlirbc or .jax file there");
  print(summary() + '\n');
  return counts[Verdict::Kind::failed] == 0 && counts[Verdict::Kind::passed] > 0 ? Status::done
                                                                                 : Status::failed;
}

}  // namespace

Command check_command() {
  const auto flags = std::make_shared<CheckFlags>();
  return {
      .name = "check",
      .summary = "Test a device with self-checking programs and case folders",
      .examples =
          R"(A self-checking program makes check.* calls, as those in StableHLO's testdata do. A case folder holds
program.jax, program.mlirbc or program.mlir, with input_N.npy and expected_N.npy files.

Examples:
  hilo check stablehlo/testdata
  hilo check cases/mlp cases/attention --device pjrt:./plugin.so)",
      .flags = {{"PATH", &flags->paths, "", "A program, a case folder, or a folder to search for both", true},
                device_flag(flags->device),
                {"--time-limit", &flags->time_limit, "S",
                 "The seconds that each file may take (default: 120)"}},
      .action = [flags] { return check(*flags); }};
}

}  // namespace hilo::cli
