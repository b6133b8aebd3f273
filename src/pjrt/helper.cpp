#include "pjrt/helper.hpp"

#include <unistd.h>

#include <set>

#include "core/child_process.hpp"
#include "core/fail.hpp"
#include "core/folders.hpp"
#include "core/immortal.hpp"
#include "pjrt/accelerator_calls.hpp"
#include "pjrt/helper_protocol.hpp"
#include "pjrt/xla_flags.hpp"

namespace hilo::pjrt {
namespace {

std::filesystem::path helper_path() { return support_folder() / "hilo-compile-helper"; }

ChildOutcome ask_helper(const HelperRequest& request, std::string_view module,
                        std::chrono::milliseconds time_limit) {
  const std::string header = encode(request);
  return run_child({.program = helper_path(),
                    .environment = {{"XLA_FLAGS", XlaFlags::of_this_process().text()}},
                    .input = {header, module},
                    .time_limit = time_limit});
}

// What a dying XLA said, without its stack trace and the prefixes of its log lines.
std::string last_words(std::string_view errors) {
  constexpr std::size_t most_lines = 3;
  constexpr std::size_t longest_line = 500;
  std::vector<std::string_view> lines;
  for (std::string_view line : split(errors, '\n')) {
    line = trimmed(line);
    if (line.starts_with("***")) break;
    if (line.empty() || line.starts_with('@') || line.find("absl::InitializeLog") != std::string_view::npos)
      continue;
    const auto prefix_end = line.find("] ");
    const bool is_log_line =
        line.size() > 5 && parse_integer(line.substr(1, 4)) && prefix_end != std::string_view::npos;
    lines.push_back(line.substr(is_log_line ? prefix_end + 2 : 0, longest_line));
  }
  if (lines.empty()) return "";
  return ": " + joined(std::span(lines).last(std::min(lines.size(), most_lines)), "; ");
}

}  // namespace

bool helper_is_installed() { return access(helper_path().c_str(), X_OK) == 0; }

std::string compile_in_helper(const Client& client, std::string_view module, std::string_view options,
                              std::chrono::milliseconds time_limit) {
  const ChildOutcome outcome = ask_helper(
      {client.config(), std::string(options), module.size(), legacy_targets(client)}, module, time_limit);
  if (auto reply = decode_reply(outcome.output)) {
    if (reply->error) throw Error(*reply->error);
    return std::move(reply->code);
  }
  if (outcome.timed_out) {
    fail(ErrorCode::deadline_exceeded, "the compiler was stopped after its time limit of {} ms",
         time_limit.count());
  }
  fail(ErrorCode::engine_crashed, "the compiler crashed on this program or its options (its process {}){}",
       outcome.describe_end(), last_words(outcome.errors));
}

void check_xla_flags(const ClientConfig& client) {
  const std::string& flags = XlaFlags::of_this_process().text();
  if (flags.empty() || !helper_is_installed()) return;

  struct Checked {
    std::mutex mutex;
    std::set<std::filesystem::path> plugins;
  };
  static Immortal<Checked> checked;
  const std::lock_guard lock(checked->mutex);
  if (checked->plugins.contains(client.plugin)) return;
  const ChildOutcome outcome = ask_helper({client}, {}, std::chrono::minutes(5));
  const auto reply = decode_reply(outcome.output);
  if (!reply) {
    fail(ErrorCode::invalid_argument, "the plugin does not take XLA_FLAGS={}; correct or unset it{}",
         in_quotes(flags), last_words(outcome.errors));
  }
  if (reply->error) throw Error(*reply->error);
  checked->plugins.insert(client.plugin);
}

}  // namespace hilo::pjrt
