#include <atomic>
#include <thread>

#include "tracing.hpp"

namespace hilo::test {
namespace {

TEST(Jit, TracesOnceForEachSetOfTypes) {
  int traces = 0;
  const auto twice = jit(
      [&](const Value& x) {
        ++traces;
        return x * 2;
      },
      {.capacity = 2});
  EXPECT_EQ(text_of(twice(pair_of(1, 2))), "[2, 4]");
  EXPECT_EQ(text_of(twice(Tensor::of<float>({3, 4}, {2}))), "[6, 8]");
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(twice(0.7).item<double>(), 1.4);
  twice(pair_of(0, 0));
  EXPECT_EQ(traces, 2);
  twice(1);
  twice(pair_of(0, 0));
  EXPECT_EQ(traces, 3);
  twice(0.7);
  EXPECT_EQ(traces, 4);
}

TEST(Jit, TracesAgainForAnotherNesting) {
  using Table = std::map<std::string, Buffer>;
  const auto same = jit([](const auto& tree) { return tree; });
  EXPECT_TRUE(same(Table{{"a", pair_of(1, 2)}}).contains("a"));
  EXPECT_TRUE(same(Table{{"b", pair_of(1, 2)}}).contains("b"));
  EXPECT_EQ(text_of(same(std::vector{1})[0]), "1");
  EXPECT_EQ(text_of(same(std::array{2})[0]), "2");
}

TEST(Jit, CompilesOnceForAHundredOffsets) {
  const auto pick = jit([](const Value& offset) { return dynamic_slice(arange(101) * 3, {offset}, {2})[1]; });
  const std::size_t before = cache_info().compiles;
  for (int offset = 0; offset < 100; ++offset) ASSERT_EQ(pick(offset).item<int>(), 3 * offset + 3);
  EXPECT_EQ(cache_info().compiles, before + 1);
}

TEST(Jit, SharesCodeBetweenFunctionsThatCaptureLargeArrays) {
  const std::size_t before = cache_info().compiles;
  for (int round = 1; round <= 3; ++round) {
    const std::vector<int> filled(1000, round);
    const Tensor table = Tensor::of<int>(filled, {1000});
    const Buffer resident = cpu().upload(table);
    const auto total = jit([&](const Value& x) {
      return fori_loop(
                 0, 2, [&](const Value&, const Value& so_far) { return so_far + sum(table); }, x) +
             sum(resident);
    });
    EXPECT_EQ(total(5).item<int>(), 3000 * round + 5);
  }
  EXPECT_EQ(cache_info().compiles, before + 1);
}

TEST(Jit, DonatesTrees) {
  const auto step = jit([](const Layer<Value>& layer, const Value& rate) {
    return tree_map([&](const Value& each) { return each - rate; }, layer);
  });
  const Layer<Buffer> first{pair_of(1, 2), pair_of(3, 4)};
  const Layer<Buffer> second = step(first, 0.5f);
  EXPECT_FALSE(first.w.is_freed());
  const Layer<Buffer> third = step(donate(second), 0.5f);
  EXPECT_TRUE(second.w.is_freed() && second.b.is_freed());
  EXPECT_EQ(text_of(leaves_of(third)), "[0, 1] [2, 3]");
}

TEST(Jit, BecomesPartOfAnOuterTrace) {
  const auto scaled = jit([](const Value& x, const Value& factor) { return x * factor; });
  EXPECT_EQ(text_of(jit([&](const Value& x) { return scaled(x, 3) + 1; })(pair_of(1, 2))), "[4, 7]");
}

TEST(Jit, IsCalledFromManyThreads) {
  const auto next = jit([](const Value& x) { return x + 1; });
  std::atomic<int> total = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 50; ++i) total += next(i).item<int>();
    });
  }
  threads.clear();
  EXPECT_EQ(total, 4 * 50 * 51 / 2);
}

}  // namespace
}  // namespace hilo::test
