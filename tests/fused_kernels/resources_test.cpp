// How the kernels use threads and memory, and which algorithm they take.

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "fused_kernels/call.hpp"
#include "kernels/fused/work.hpp"

namespace hilo::kernels::fused::test {
namespace {

// Pauses of every length let helpers stay, leave, or leave just as the next loop starts.
TEST(Threads, LoopAfterLoopTakesEveryUnitOnce) {
  const auto loops = [](const HostCall& call, const Routines&) {
    Random random(1);
    for (int i = 0; i < 3000; ++i) {
      std::vector<std::atomic<int>> taken(random.between(0, 40));
      std::atomic<std::size_t> inner = 0;
      share_out(call, std::ssize(taken), random.between(1, 5), [&](Share& share) {
        while (const auto unit = share.take()) {
          ++taken[*unit];
          if (i % 16 == 0) call.parallel_for(3, [&](std::size_t) { ++inner; });
        }
      });
      ASSERT_EQ(std::count(taken.begin(), taken.end(), 1), std::ssize(taken));
      ASSERT_EQ(inner, i % 16 == 0 ? 3 * taken.size() : 0);
      const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(random.between(0, 100));
      while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
    }
  };
  Call{.handler = loops, .threads = 4}.run(variants().back().routines);
}

// The keys' panels take 38 MB, which the C library would map afresh for each call.
TEST(Scratch, FaultsOnlyOnce) {
  const auto twice = [](const HostCall& call, const Routines& routines) {
    const auto faults_of_call = [&] {
      rusage before{};
      rusage after{};
      getrusage(RUSAGE_THREAD, &before);
      attention(call, routines);
      getrusage(RUSAGE_THREAD, &after);
      return after.ru_minflt - before.ru_minflt;
    };
    EXPECT_GT(faults_of_call(), 16);
    EXPECT_LT(faults_of_call(), 16);
  };
  Call call{.handler = twice, .results = {Type(DType::f32, {3})}};
  for (const std::string role : {"q", "k", "v"}) {
    call.add(Values(4800, 1));
    call.attributes[role + "_strides"] = role == "k" ? Sizes{1, 0} : Sizes{0, 1};
  }
  call.attributes.insert({{"batch", Sizes{}},
                          {"queries", Index{3}},
                          {"keys", Index{4800}},
                          {"depth", Index{2000}},
                          {"value_depth", Index{1}},
                          {"result_strides", Sizes{1, 1}}});
  std::jthread([&] { call.run(variants().back().routines); }).join();
}

// Results alone would not show a fast path that is never taken, or one that always falls back.
TEST(Convolution, TakesWinogradsMethodWhileAllIsFinite) {
  static int transforms = 0;
  static int gathers = 0;
  Routines spy = variants().front().routines;
  spy.winograd_output = [](Rows<const float> sums, Index columns, float* result) {
    ++transforms;
    return variants().front().routines.winograd_output(sums, columns, result);
  };
  spy.copy = [](Rows<const float> from, Rows<float> to, Index rows, Index columns) {
    ++gathers;
    variants().front().routines.copy(from, to, rows, columns);
  };
  for (const float first : {1.F, inf}) {
    Values x(10 * 10 * 32, 1);
    x[0] = first;
    Call call{.handler = convolution, .results = {Type(DType::f32, {1, 8, 8, 32})}};
    call.attributes = {{"format", "f32"}, {"window", Sizes{3, 3}}};
    call.add(x, {1, 10, 10, 32});
    call.operands.push_back(Tensor::zeros(Type(DType::u8, {9 * 32 * 32 * 4})));
    transforms = gathers = 0;
    call.run(spy);
    EXPECT_GT(transforms, 0);
    EXPECT_EQ(gathers > 0, first == inf);
  }
}

}  // namespace
}  // namespace hilo::kernels::fused::test
