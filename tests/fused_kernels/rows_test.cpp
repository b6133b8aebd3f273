// Attention, softmax and the norms against their definitions in f64.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fused_kernels/call.hpp"

namespace hilo::kernels::fused::test {
namespace {

std::vector<double> softmax_of(std::vector<double> scores, bool zeroes_empty_rows = false) {
  double largest = -HUGE_VAL;
  for (const double score : scores) largest = std::isnan(score) ? score : std::max(largest, score);
  if (zeroes_empty_rows && largest == -HUGE_VAL) return std::vector<double>(scores.size());
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(score - largest);
  for (double& score : scores) score /= sum;
  return scores;
}

/// Two batch axes, rows and columns, somewhere in an array.
struct View {
  Index at(Index head, Index row, Index column) const {
    return offset + head / sizes[1] * strides[0] + head % sizes[1] * strides[1] + row * strides[2] +
           column * strides[3];
  }

  Sizes sizes;
  Sizes strides = Sizes(4);
  Index offset = 0;
  Index count = 1;
};

/// The axes are in any order. Those of an operand may have gaps, and the first `broadcastable` may be
/// broadcast.
View random_view(Call& call, Random& random, const std::string& role, const Sizes& sizes,
                 Index broadcastable) {
  View view{sizes};
  Sizes order = {3, 2, 1, 0};
  for (Index i = random.one_in(4) ? 0 : 1; i < 3; ++i) std::swap(order[i], order[random.between(i, 3)]);
  for (const Index axis : order) {
    if (axis < broadcastable && random.one_in(axis == 3 ? 10 : 4)) continue;
    view.strides[axis] = view.count;
    view.count *= sizes[axis] + (role != "result" && random.one_in(4) ? 1 : 0);
  }
  if (role != "result") call.attributes[role + "_offset"] = view.offset = random.between(0, 2);
  view.count += view.offset;
  call.attributes[role + "_strides"] = view.strides;
  return view;
}

/// Random, causal, or with padding at the end, and perhaps with a row that hides every key.
std::vector<std::uint8_t> random_mask(Random& random, const View& view) {
  std::vector<std::uint8_t> mask(view.count);
  const Index kind = random.between(0, 2);
  const Index keys = view.sizes[3];
  for (Index head = 0; head < view.sizes[0] * view.sizes[1]; ++head) {
    const Index length = random.between(0, keys);
    const Index empty_row = random.between(0, 4 * view.sizes[2]);
    for (Index row = 0; row < view.sizes[2]; ++row) {
      for (Index key = 0; key < keys; ++key) {
        const bool is_visible = kind == 0 ? random.one_in(2) : kind == 1 ? key <= row : key < length;
        mask[view.at(head, row, key)] = is_visible && row != empty_row ? 1 : 0;
      }
    }
  }
  return mask;
}

void check_attention(Random& random, Index queries, Index keys, Index depth, Index value_depth) {
  SCOPED_TRACE(testing::Message() << queries << " x " << keys << " x " << depth << " x " << value_depth);
  const Sizes batch = {random.between(1, 2), random.one_in(50) ? 0 : random.between(1, 3)};
  const bool is_poisoned = random.one_in(3);
  const bool has_bias = random.one_in(3);
  const bool has_mask = !random.one_in(4);
  const bool is_bias_last = random.one_in(3);
  const bool zeroes_empty_rows = random.one_in(3);
  const float fill =
      std::array{-inf, -1e9F, std::numeric_limits<float>::lowest(), -2.F}[random.between(0, 3)];
  const double scale = 0.5;
  Call call{.handler = attention, .threads = static_cast<std::size_t>(random.between(1, 3))};
  call.attributes = {{"batch", batch},
                     {"queries", queries},
                     {"keys", keys},
                     {"depth", depth},
                     {"value_depth", value_depth},
                     {"scale", scale},
                     {"fill", double{fill}},
                     {"bias", Index{has_bias}},
                     {"mask", Index{has_mask}},
                     {"bias_last", Index{is_bias_last}},
                     {"zero_empty_rows", Index{zeroes_empty_rows}}};
  const auto view = [&](const std::string& role, Index rows, Index columns, Index broadcastable) {
    return random_view(call, random, role, {batch[0], batch[1], rows, columns}, broadcastable);
  };
  const auto add = [&](const View& place) {
    Values values = random.values(place.count);
    if (is_poisoned && random.one_in(2)) random.poison(values);
    call.add(values);
    return values;
  };
  const View in_q = view("q", queries, depth, 1);
  const View in_k = view("k", keys, depth, 2);
  const View in_v = view("v", keys, value_depth, 2);
  const View in_bias = view("bias", queries, keys, 4);
  const View in_mask = view("mask", queries, keys, 4);
  const View in_result = view("result", queries, value_depth, 0);
  const Values q = add(in_q);
  const Values k = add(in_k);
  const Values v = add(in_v);
  const Values bias = has_bias ? add(in_bias) : Values(in_bias.count);
  const auto mask = has_mask ? random_mask(random, in_mask) : std::vector<std::uint8_t>(in_mask.count, 1);
  if (has_mask)
    call.operands.push_back(
        Tensor::from_bytes(Type(DType::boolean, {in_mask.count}), std::as_bytes(std::span(mask))));
  call.results = {Type(DType::f32, {in_result.count})};

  std::vector<Expected> expected(in_result.count);
  for (Index i = 0; i < batch[0] * batch[1] * queries; ++i) {
    const Index head = i / queries;
    const Index row = i % queries;
    std::vector<double> scores(keys);
    for (Index key = 0; key < keys; ++key) {
      double product = 0;
      for (Index d = 0; d < depth; ++d)
        product += double{q[in_q.at(head, row, d)]} * k[in_k.at(head, key, d)];
      const float added = bias[in_bias.at(head, row, key)];
      scores[key] =
          mask[in_mask.at(head, row, key)] != 0 ? scale * product + added : fill + (is_bias_last ? added : 0);
    }
    const std::vector<double> weights = softmax_of(scores, zeroes_empty_rows);
    for (Index d = 0; d < value_depth; ++d) {
      double sum = 0;
      for (Index key = 0; key < keys; ++key) sum += weights[key] * v[in_v.at(head, key, d)];
      expected[in_result.at(head, row, d)] = {sum, 2e-6};
    }
  }
  expect_results(call, {expected});
}

TEST(Attention, RandomShapesLayoutsAndMasks) {
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const Sizes sizes = {random.size(30), random.size(70), random.size(36), random.size(36)};
    check_attention(random, sizes[0], sizes[1], sizes[2], sizes[3]);
  }
}

TEST(Attention, OneOrTwoQueriesOverACache) {
  Random random(2);
  for (int i = 0; i < 150; ++i) {
    const Sizes sizes = {random.between(1, 2), random.size(140), random.size(70), random.size(70)};
    check_attention(random, sizes[0], sizes[1], sizes[2], sizes[3]);
  }
}

TEST(Attention, LongSequences) {
  Random random(3);
  for (int i = 0; i < 6; ++i) check_attention(random, 50 + i, 530 + 7 * i, 5, 4);
}

TEST(Softmax, RandomRows) {
  Random random(4);
  for (int i = 0; i < 100; ++i) {
    const Index rows = i < 3 ? 300 : random.size(12);
    const Index columns = random.size(100);
    Values x = random.values(rows * columns);
    for (float& value : x) value = value * (i % 2 == 0 ? 100.F : 3.F) + (i % 5 == 0 ? -1e4F : 0);
    if (random.one_in(3)) random.poison(x);
    if (rows > 0 && random.one_in(4)) std::fill_n(x.begin(), columns, -inf);
    Call call{.handler = softmax, .results = {Type(DType::f32, {rows, columns})}, .threads = 2};
    call.attributes["columns"] = columns;
    call.add(x);
    std::vector<Expected> expected;
    for (auto row = x.begin(); row != x.end(); row += columns) {
      for (const double weight : softmax_of({row, row + columns}))
        expected.push_back({weight, std::min(2e-5 * weight + 1e-37, 5e-7)});
    }
    expect_results(call, {expected});
  }
}

TEST(Norms, RandomRows) {
  Random random(5);
  for (int i = 0; i < 300; ++i) {
    SCOPED_TRACE(i);
    const bool is_layer_norm = i % 2 == 0;
    const Index rows = i < 6 ? 300 : random.size(12);
    const Index columns = random.size(200);
    const Type type(DType::f32, {rows, columns});
    Call call{.handler = is_layer_norm ? layer_norm : rms_norm, .results = {type}, .threads = 2};
    call.attributes = {{"columns", columns}, {"epsilon", 0.125}};
    // A mean that dwarfs the deviations defeats a variance taken from the mean of squares.
    const float centre = i % 3 == 0 ? 100 : 0;
    Values sums = random.values(rows * columns);
    for (float& value : sums) value += centre;
    if (random.one_in(3)) random.poison(sums);
    call.add(sums);
    const auto maybe = [&](const std::string& name, Index count, float neutral) {
      if (random.one_in(2)) return Values(count, neutral);
      Values values = random.values(count);
      call.add_optional(name, values);
      return values;
    };
    std::ranges::transform(sums, maybe("residual", rows * columns, 0), sums.begin(), std::plus());
    const Values gamma = maybe("gamma", columns, 1);
    const Values beta = maybe("beta", columns, 0);

    std::vector<std::vector<Expected>> expected(2);
    for (auto row = sums.begin(); row != sums.end(); row += columns) {
      const auto count = static_cast<double>(columns);
      const double mean = is_layer_norm ? std::accumulate(row, row + columns, 0.) / count : 0;
      double squares = 0;
      for (Index c = 0; c < columns; ++c) squares += (row[c] - mean) * (row[c] - mean);
      for (Index c = 0; c < columns; ++c) {
        const double y = (row[c] - mean) / std::sqrt(squares / count + 0.125) * gamma[c] + beta[c];
        expected[0].push_back({y, 2e-6 + 6e-7 * centre});
        expected[1].push_back({row[c], 0});
      }
    }
    if (random.one_in(2)) call.results.push_back(type);
    expected.resize(call.results.size());
    expect_results(call, expected);
  }
}

}  // namespace
}  // namespace hilo::kernels::fused::test
