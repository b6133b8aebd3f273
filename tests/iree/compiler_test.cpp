// iree-compile's flags and its failures. A script stands in for it only to die or to hang.

#include <algorithm>
#include <csignal>
#include <hilo/iree.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

Device device() { return Device::open("iree:local-sync"); }

Floats add_one(const CompileOptions& options) {
  return device().compile(add_program(), options)(upload(device(), "4xf32=1,2,3,4"))[0].to_vector<float>();
}

CompileOptions with_flags(std::vector<std::string> flags) { return {.iree = {.flags = std::move(flags)}}; }

CompileOptions with_script(const TemporaryFolder& folder, std::string_view body) {
  write_contents(folder / "compiler", "#!/bin/sh\n" + std::string(body) + "\n");
  fs::permissions(folder / "compiler", fs::perms::owner_all);
  return {.iree = {.compiler = folder / "compiler"}};
}

const Floats one_added{2, 3, 4, 5};

TEST(IreeFlags, ThoseThatNxIreeDocumentsWorkAsTheyStand) {
  CompileOptions options =
      with_flags({"--iree-hal-target-backends=llvm-cpu", "--iree-input-type=stablehlo_xla",
                  "--iree-execution-model=async-internal"});
  EXPECT_EQ(add_one(options), one_added);

  options.iree.flags.front() = "--iree-hal-target-backends=metal-spirv";
  const Program for_metal = Program::from_bytes(compile_vmfb(add_program(), "", options));
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, {"another device", "metal"}, [&] { device().compile(for_metal); }));
}

TEST(IreeFlags, AModelWithFencesIsWaitedFor) {
  const Device pool = Device::open("iree:local-task");
  const Executable run =
      pool.compile(matmul_program(), with_flags({"--iree-execution-model=async-external"}));
  EXPECT_EQ(run(upload(pool, "64x64xf32=2"))[0].to_vector<float>(), Floats(4096, 256));
}

TEST(IreeFlags, ThoseThatChangeTheSignatureAreRefused) {
  const Program identity =
      Program::from_text("func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> { return %x : tensor<2xf64> }");
  const CompileOptions options{.iree = {.flags = {"--iree-hal-target-backends=vmvx"}, .replace_flags = true}};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"2xf64", "2xf32", "demote"},
                         [&] { device().compile(identity, options); }));
}

TEST(IreeFlags, AreKeptInABundleAndInTheFingerprint) {
  const Executable tuned = device().compile(add_program(), with_flags({"--iree-opt-level", "O0"}));
  const Program bundle = Program::from_bytes(tuned.serialize());
  EXPECT_NE(tuned.fingerprint(), device().compile(add_program()).fingerprint());
  EXPECT_EQ(device().compile(bundle).fingerprint(), tuned.fingerprint());
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"--no-such-flag"},
                         [&] { device().compile(bundle, with_flags({"--no-such-flag"})); }));
}

class IreeCompiler : public testing::TestWithParam<void (*)(int)> {
 protected:
  void SetUp() override { earlier_ = std::signal(SIGCHLD, GetParam()); }
  void TearDown() override {
    std::signal(SIGCHLD, earlier_);
    EXPECT_TRUE(fs::is_empty(scratch_.path()));
  }

  TemporaryFolder folder_;
  TemporaryFolder scratch_;
  ScopedVariable temporary_{"TMPDIR", scratch_.path()};
  void (*earlier_)(int) = nullptr;
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutSigchld, IreeCompiler, testing::Values(SIG_DFL, SIG_IGN));

TEST_P(IreeCompiler, Succeeds) { EXPECT_EQ(add_one({.cache = false}), one_added); }

TEST_P(IreeCompiler, GivesItsDiagnostics) {
  // Hilo cannot read this, so the compiler gets it unchanged.
  const Program unknown = Program::from_text("func.func @main() {\n  abacus.slide 3\n  return\n}");
  EXPECT_TRUE(fails_with(ErrorCode::engine_failed, {"failed: program:2:", "abacus"},
                         [&] { device().compile(unknown); }));
}

TEST_P(IreeCompiler, MayCrash) {
  EXPECT_TRUE(fails_with(ErrorCode::engine_crashed, {"crashed"},
                         [&] { add_one(with_script(folder_, "touch $TMPDIR/left; kill -KILL $$")); }));
}

TEST_P(IreeCompiler, MayDieHalfWayThroughItsOutput) {
  static const auto whole = compile_vmfb(add_program());
  write_contents(folder_ / "half", {reinterpret_cast<const char*>(whole.data()), whole.size() - 100});
  const auto options = with_script(folder_, "cp \"$(dirname \"$0\")/half\" \"$3\"; kill -KILL $$");
  EXPECT_TRUE(fails_with(ErrorCode::engine_crashed, {"crashed"}, [&] { add_one(options); }));
}

TEST_P(IreeCompiler, IsStoppedAtItsTimeLimit) {
  CompileOptions options = with_script(folder_, "exec sleep 600");
  options.time_limit = 50ms;
  EXPECT_TRUE(fails_with(ErrorCode::deadline_exceeded, {"50 ms"}, [&] { add_one(options); }));
}

TEST(IreeCompiling, NamesAMissingCompilerAndAMissingHandler) {
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"/no/iree-compile"},
                         [] { add_one({.iree = {.compiler = "/no/iree-compile"}}); }));
  const Program calling = Program::from_text(R"(
    func.func @main() -> tensor<f32> {
      %y = stablehlo.custom_call @abacus() : () -> tensor<f32>
      return %y : tensor<f32>
    })");
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"'abacus'", "line 3"}, [&] { device().compile(calling); }));
}

}  // namespace
}  // namespace hilo::test
