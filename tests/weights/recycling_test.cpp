#include <sys/resource.h>

#include <thread>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

// Over three calls, after three others. A huge page is one fault.
long faults_of(const std::function<void()>& call) {
  const auto faults_after_calls = [&] {
    for (int i = 0; i < 3; ++i) call();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
  };
  const long before = faults_after_calls();
  return faults_after_calls() - before;
}

// A 36 MiB array has 9,216 pages, and is more than glibc ever keeps.
constexpr long few_faults = 2000;

TEST(Recycling, ScratchIsNotFaultedInAgain) {
  const Executable run = compile(R"(
    func.func @main(%a: tensor<3072x2xf32>, %b: tensor<2x3072xf32>, %c: tensor<3072x2xf32>) -> tensor<3072x2xf32> {
      %wide = stablehlo.dot %a, %b : (tensor<3072x2xf32>, tensor<2x3072xf32>) -> tensor<3072x3072xf32>
      %size = stablehlo.abs %wide : tensor<3072x3072xf32>
      %y = stablehlo.dot %size, %c : (tensor<3072x3072xf32>, tensor<3072x2xf32>) -> tensor<3072x2xf32>
      return %y : tensor<3072x2xf32>
    })");
  EXPECT_GE(run.memory().scratch, std::size_t{36} << 20);
  EXPECT_LT(run.memory().results, 25000);
  const Buffer b = upload(cpu(), "2x3072xf32=-1");
  const Buffer c = upload(cpu(), "3072x2xf32=1");
  const auto check = [&](const Executable& one, int a) {
    EXPECT_EQ(one(upload(cpu(), "3072x2xf32=" + std::to_string(a)), b, c)[0].to_vector<float>(),
              Floats(6144, 6144.F * a));
  };
  const Executable loaded = cpu().compile(Program::from_bytes(run.serialize()));
  EXPECT_LT(faults_of([&] { check(loaded, 1); }), few_faults);
  const std::jthread other([&] { check(run, 2); });
  check(run, 3);
}

TEST(Recycling, ALargeResultReusesOnlyMemoryThatNobodyHolds) {
  const Executable run = compile(with(R"(
    func.func @main(%x: tensor<f32>) -> $ {
      %y = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> $
      return %y : $
    })",
                                      "tensor<9437184xf32>"));
  ASSERT_EQ(run.signature().arguments.size(), 1);
  EXPECT_EQ(run.memory().aliased, 0);
  const Buffer one = upload(cpu(), "f32=1");
  run(one);
  const Buffer held = run(upload(cpu(), "f32=2"))[0];
  const Tensor viewed = run(upload(cpu(), "f32=3"))[0].view();
  EXPECT_LT(faults_of([&] { run(one); }), few_faults);
  EXPECT_EQ(held.view().values<float>().back(), 2);
  EXPECT_EQ(viewed.values<float>().back(), 3);
}

}  // namespace
}  // namespace hilo::test
