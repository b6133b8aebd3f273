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

/// Which ways a convolution of two images of 14 x 14 x 35 took.
struct Methods {
  bool winograd = false;
  bool direct = false;
  bool operator==(const Methods&) const = default;
};

Methods methods_for(const Values& x, const Routines& routines) {
  static const Routines* real = nullptr;
  static Methods taken;
  real = &routines;
  taken = {};
  Routines spy = routines;
  spy.winograd_output = [](Rows<const float> sums, Index columns, float* result) {
    taken.winograd = true;
    return real->winograd_output(sums, columns, result);
  };
  spy.copy = [](Rows<const float> from, Rows<float> to, Index rows, Index columns) {
    taken.direct = true;
    real->copy(from, to, rows, columns);
  };
  Call call{.handler = convolution, .results = {Type(DType::f32, {2, 12, 12, 32})}};
  call.attributes = {{"format", "f32"}, {"window", Sizes{3, 3}}};
  call.add(x, {2, 14, 14, 35});
  call.operands.push_back(Tensor::zeros(Type(DType::u8, {9 * 35 * 32 * 4})));
  call.run(spy);
  return taken;
}

// Results alone would not show a fast path that is never taken, or one that always falls back.
TEST(Convolution, TakesWinogradsMethodUnlessANumberStandsOut) {
  constexpr std::size_t image = 14 * 14 * 35;
  for (const auto& variant : variants()) {
    SCOPED_TRACE(variant.name);
    for (const std::size_t place : {std::size_t{0}, image - 1, image, 2 * image - 1}) {
      SCOPED_TRACE(place);
      const auto methods_with = [&](float number) {
        Values x(2 * image, 1);
        x[place] = number;
        return methods_for(x, variant.routines);
      };
      EXPECT_EQ(methods_with(200), (Methods{.winograd = true}));
      EXPECT_EQ(methods_with(-300), (Methods{.direct = true}));
      EXPECT_EQ(methods_with(inf), (Methods{.winograd = true, .direct = true}));
    }
    // Each image has its own mean.
    Values x(2 * image, 1);
    std::fill_n(x.begin(), image, 1e6F);
    EXPECT_EQ(methods_for(x, variant.routines), (Methods{.winograd = true}));
    x.back() = 300;
    EXPECT_EQ(methods_for(x, variant.routines), (Methods{.direct = true}));
  }
}

}  // namespace
}  // namespace hilo::kernels::fused::test
