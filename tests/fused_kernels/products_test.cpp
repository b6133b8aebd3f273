// Packing, linear, convolution and pooling against their definitions in f64.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <thread>

#include "core/float_codec.hpp"
#include "fused_kernels/call.hpp"

namespace hilo::kernels::fused::test {
namespace {

namespace form = passes::fused;

constexpr std::array formats = {Precision::f32, Precision::bf16, Precision::int8};

float as_bf16(float value) {
  return static_cast<float>(decode_float(DType::bf16, encode_float(DType::bf16, value)));
}

double activated(Activation kind, double x) {
  const auto sigmoid = [](double y) { return 1 / (1 + std::exp(-y)); };
  if (std::isnan(x)) return x;
  switch (kind) {
    case Activation::relu:
      return std::max(x, 0.);
    case Activation::clamp:
      return std::clamp(x, -0.25, 1.5);
    case Activation::gelu:
      return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::gelu_sigmoid:
      return x * sigmoid(1.702 * x);
    case Activation::silu:
      return x * sigmoid(x);
    case Activation::tanh:
      return std::tanh(x);
    case Activation::sigmoid:
      return sigmoid(x);
    default:
      return x;
  }
}

void set_activation(Call& call, Activation kind) {
  call.attributes["activation"] = std::string(form::name_of(kind));
  call.attributes["low"] = -0.25;
  call.attributes["high"] = 1.5;
}

/// Gives the call `weights` packed from up to three pieces, and rounds them as the format does.
void add_packed(Call& call, Random& random, Precision format, Values& weights, Index depth, Index columns) {
  const bool is_transposed = random.one_in(2);
  Call pack{.handler = pack_matrix,
            .results = {Type(DType::u8, {form::packed_bytes(format, depth, columns)})}};
  pack.threads = 2;
  pack.attributes["format"] = call.attributes["format"] = std::string(form::format_name(format));
  pack.attributes["transposed"] = Index{is_transposed};
  for (Index first = 0, pieces = random.between(1, 3); pieces > 0; --pieces) {
    const Index count = pieces == 1 ? columns - first : random.between(0, columns - first);
    Values piece(depth * count);
    for (Index i = 0; i < depth * count; ++i)
      piece[is_transposed ? i % count * depth + i / count : i] =
          weights[i / count * columns + first + i % count];
    pack.add(piece, is_transposed ? Sizes{count, depth} : Sizes{depth, count});
    first += count;
  }
  call.operands.push_back(pack.run(variants().front().routines)[0]);
  const Tensor again = pack.run(variants().back().routines)[0];
  EXPECT_TRUE(std::ranges::equal(again.bytes(), call.operands.back().bytes()));

  if (format == Precision::bf16) std::ranges::transform(weights, weights.begin(), as_bf16);
  for (Index column = 0; format == Precision::int8 && column < columns; ++column) {
    float scale = 0;
    for (Index i = column; i < depth * columns; i += columns)
      scale = std::isfinite(weights[i]) ? std::max(scale, std::abs(weights[i]) / 127) : nan;
    for (Index i = column; i < depth * columns; i += columns)
      weights[i] = scale == 0 ? 0 : std::nearbyint(weights[i] / scale) * scale;
  }
}

/// Adds a random epilogue to the call, and applies it to the sums.
void add_epilogue(Call& call, Random& random, std::vector<Expected>& sums, Index columns, bool is_poisoned) {
  const auto maybe = [&](const std::string& name, Index count, float neutral) {
    if (random.one_in(2)) return Values(count, neutral);
    Values values = random.values(count);
    if (is_poisoned && random.one_in(3)) random.poison(values);
    call.add_optional(name, values);
    return values;
  };
  const Values bias = maybe("bias", columns, 0);
  const Values scale = maybe("scale", columns, 1);
  const Values shift = maybe("shift", columns, 0);
  const Values residual = maybe("residual", std::ssize(sums), 0);
  const bool is_first = random.one_in(2);
  const auto kind = random.one_in(3) ? Activation::none : static_cast<Activation>(random.between(0, 8));
  call.attributes["residual_first"] = Index{is_first};
  set_activation(call, kind);
  for (Index i = 0; i < std::ssize(sums); ++i) {
    const double x = (sums[i].value + bias[i % columns]) * scale[i % columns] + shift[i % columns];
    sums[i].value = is_first ? activated(kind, x + residual[i]) : activated(kind, x) + residual[i];
    sums[i].tolerance = 1e-6 + (std::isfinite(sums[i].tolerance) ? sums[i].tolerance : 0);
  }
}

struct Windows {
  Index batch = 1;
  Index height = 1;
  Index width = 1;
  Index channels;
  Sizes window = {1, 1};
  Sizes strides = {1, 1};
  Sizes dilations = {1, 1};
  Sizes padding = {0, 0, 0, 0};

  Index outputs(int axis) const {
    Index count = 0;
    const Index padded = (axis == 0 ? height : width) + padding[2 * axis] + padding[2 * axis + 1];
    while (count * strides[axis] + (window[axis] - 1) * dilations[axis] < padded) ++count;
    return count;
  }

  /// For each window, where each tap's first channel is, or -1 in the padding.
  std::vector<Sizes> taps() const {
    const Index rows = outputs(0);
    const Index columns = outputs(1);
    std::vector<Sizes> all(batch * rows * columns);
    for (Index i = 0; i < std::ssize(all); ++i) {
      for (Index tap = 0; tap < window[0] * window[1]; ++tap) {
        const Index y = i / columns % rows * strides[0] + tap / window[1] * dilations[0] - padding[0];
        const Index x = i % columns * strides[1] + tap % window[1] * dilations[1] - padding[2];
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        all[i].push_back(is_inside ? ((i / columns / rows * height + y) * width + x) * channels : -1);
      }
    }
    return all;
  }

  Call call(Handler* handler, const Values& x, Index features) const {
    Call made{.handler = handler, .results = {Type(DType::f32, {batch, outputs(0), outputs(1), features})}};
    made.add(x, {batch, height, width, channels});
    made.attributes = {
        {"window", window}, {"strides", strides}, {"dilations", dilations}, {"padding", padding}};
    return made;
  }
};

Windows random_windows(Random& random, Index channels) {
  const auto two = [&](const Sizes& choices) { return Sizes{random.among(choices), random.among(choices)}; };
  Windows windows{random.among({0, 1, 1, 1, 1, 1, 2, 3}),
                  random.size(8),
                  random.size(14),
                  channels,
                  two({1, 1, 2, 3, 3, 5}),
                  two({1, 1, 2, 3}),
                  two({1, 1, 1, 2, 4})};
  for (Index& amount : windows.padding) amount = random.among({-1, 0, 0, 1, 1, 2, 5});
  return windows;
}

/// A linear call is checked as a convolution of one row of pixels with a window of 1.
void check_product(Handler* handler, Random& random, const Windows& windows, Index features, Index groups = 1,
                   double relative_error = 4e-7) {
  const Precision format = formats[random.between(0, 2)];
  const bool is_poisoned = random.one_in(4);
  const Index channels = windows.channels / groups;
  const Index depth = windows.window[0] * windows.window[1] * channels;
  Values x = random.values(windows.batch * windows.height * windows.width * windows.channels);
  Values weights = random.values(depth * features);
  if (is_poisoned) random.poison(x);
  if (is_poisoned && random.one_in(2)) random.poison(weights);
  if (format == Precision::bf16) std::ranges::transform(x, x.begin(), as_bf16);

  Call call = windows.call(handler, x, features);
  call.threads = random.between(1, 4);
  call.attributes.insert({{"groups", groups}, {"depth", depth}, {"columns", features}});
  add_packed(call, random, format, weights, depth, features);
  std::vector<Expected> sums;
  for (const Sizes& taps : windows.taps()) {
    for (Index feature = 0; feature < features; ++feature) {
      Expected sum{0, 0};
      Index at = feature;
      for (const Index tap : taps) {
        const float* pixel = tap < 0 ? nullptr : x.data() + tap + feature / (features / groups) * channels;
        for (Index c = 0; c < channels; ++c, at += features) {
          const double term = (pixel != nullptr ? double{pixel[c]} : 0) * weights[at];
          sum.value += term;
          sum.tolerance += relative_error * (term < 0 ? -term : term);
        }
      }
      sums.push_back(sum);
    }
  }
  add_epilogue(call, random, sums, features, is_poisoned);
  expect_results(call, {sums});
}

void check_linear(Random& random, Index rows, Index depth, Index columns) {
  SCOPED_TRACE(testing::Message() << rows << " x " << depth << " x " << columns);
  check_product(linear, random, {.width = rows, .channels = depth}, columns);
}

TEST(Linear, EveryTile) {
  Random random(1);
  for (Index rows = 1; rows <= 9; ++rows) {
    for (Index columns = 16; columns <= 80; columns += 16) {
      for (int i = 0; i < 8; ++i) check_linear(random, rows, random.between(1, 12), columns - i % 2);
    }
  }
}

TEST(Linear, RandomShapes) {
  Random random(2);
  for (int i = 0; i < 250; ++i) check_linear(random, random.size(40), random.size(150), random.size(130));
}

TEST(Linear, SeveralBlocksOfRowsAndOfDepth) {
  Random random(3);
  for (int i = 0; i < 6; ++i) {
    check_linear(random, random.between(200, 500), random.between(20, 40), random.between(30, 70));
    check_linear(random, random.between(33, 90), random.between(1025, 1200), random.between(17, 35));
    check_linear(random, random.between(1, 3), random.between(500, 700), random.between(130, 300));
  }
}

TEST(Linear, ConcurrentCallers) {
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    callers.emplace_back([seed] {
      Random random(seed);
      for (int i = 0; i < 6; ++i) check_linear(random, random.between(20, 40), 130, random.between(60, 100));
    });
  }
}

/// Multiplies a column of values by 1.
Call times_one(const Values& x, Precision format) {
  Call call{.handler = linear, .results = {Type(DType::f32, {std::ssize(x)})}};
  call.attributes = {{"depth", Index{1}}, {"columns", Index{1}}};
  call.add(x);
  Random random(0);
  Values one = {1};
  add_packed(call, random, format, one, 1, 1);
  return call;
}

TEST(Linear, ActivationsOverTheWholeRange) {
  Values x = {0, nan, inf, -inf, 3e38F, -3e38F};
  for (int i = -1200; i <= 1200; ++i) x.push_back(static_cast<float>(i) / 97);
  for (int power = -300; power < 900; ++power) {
    x.push_back((power % 2 == 0 ? 1.F : -1.F) * std::exp2(static_cast<float>(power) / 7.1F));
  }
  for (std::size_t number = 0; number < form::activation_names.size(); ++number) {
    const auto kind = static_cast<Activation>(number);
    SCOPED_TRACE(form::name_of(kind));
    Call call = times_one(x, Precision::f32);
    set_activation(call, kind);
    std::vector<Expected> expected;
    for (const float value : x) {
      const double y = activated(kind, value);
      expected.push_back({y, 4e-7 * std::abs(y) + 1e-7 * std::min(std::abs(value), 1.F)});
    }
    expect_results(call, {expected});
  }
}

TEST(Linear, OnlyBf16ProductsRoundTheInput) {
  const Values x = {1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.1p-8F, -0.3F, std::bit_cast<float>(0x7f800001U)};
  for (const Variant& variant : variants()) {
    std::vector<Expected> expected;
    for (const float value : x)
      expected.push_back({variant.name.ends_with("bf16") ? as_bf16(value) : value, 0});
    EXPECT_TRUE(matches(times_one(x, Precision::bf16).run(variant.routines)[0], expected)) << variant.name;
  }
}

// Bundles hold these bytes.
TEST(Pack, KeepsItsLayouts) {
  const auto words_of = [](Precision format) {
    Call pack{.handler = pack_matrix, .results = {Type(DType::u8, {form::packed_bytes(format, 3, 2)})}};
    pack.attributes["format"] = std::string(form::format_name(format));
    pack.add({1, -254, 2, 4, 127, 8}, {3, 2});
    const Tensor packed = pack.run(variants().back().routines)[0];
    std::map<std::size_t, std::uint32_t> nonzero;
    const auto* words = reinterpret_cast<const std::uint32_t*>(packed.bytes().data());
    for (std::size_t i = 0; i < packed.bytes().size() / 4; ++i) {
      if (words[i] != 0) nonzero[i] = words[i];
    }
    return nonzero;
  };
  using Words = std::map<std::size_t, std::uint32_t>;
  EXPECT_EQ(form::layout_tag, "panels16.1");
  EXPECT_EQ(words_of(Precision::f32), (Words{{0, 0x3f800000},
                                             {1, 0xc37e0000},
                                             {16, 0x40000000},
                                             {17, 0x40800000},
                                             {32, 0x42fe0000},
                                             {33, 0x41000000}}));
  EXPECT_EQ(words_of(Precision::bf16), (Words{{0, 0x40003f80}, {1, 0x4080c37e}, {16, 0x42fe}, {17, 0x4100}}));
  EXPECT_EQ(words_of(Precision::int8),
            (Words{{0, 0x3f800000}, {1, 0x40000000}, {16, 0x8101}, {20, 0x0202}, {24, 0x047f}}));
}

TEST(Convolution, RandomWindows) {
  Random random(4);
  for (int i = 0; i < 250; ++i) {
    SCOPED_TRACE(i);
    const Windows windows = random_windows(random, random.size(15));
    check_product(convolution, random, windows, random.size(40));
  }
}

TEST(Convolution, GroupsAndDepthwise) {
  Random random(5);
  for (int i = 0; i < 200; ++i) {
    SCOPED_TRACE(i);
    const bool is_depthwise = i % 2 == 0;
    const Index groups = is_depthwise ? random.between(1, 50) : random.between(2, 4);
    const Windows windows = random_windows(random, groups * (is_depthwise ? 1 : random.size(5)));
    check_product(convolution, random, windows, groups * (is_depthwise ? 1 : random.size(35)), groups);
  }
}

TEST(Convolution, SeveralBlocksOfWindows) {
  Random random(6);
  for (int i = 0; i < 4; ++i) {
    check_product(convolution, random, {2, 25, 31, 3, {7, 7}, {2, 2}, {1, 1}, {3, 3, 3, 3}}, 20);
    check_product(convolution, random, {2, 12, 11, 33}, 40);
    check_product(convolution, random, {1, 20, 23, 24, {3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}}, 24, 24);
  }
}

// Most of these sizes take Winograd's method, and those with a NaN or an infinity must leave it again.
TEST(Convolution, ThreeByThree) {
  Random random(7);
  for (int i = 0; i < 36; ++i) {
    SCOPED_TRACE(i);
    const bool is_large = i % 9 == 0;
    Windows windows{is_large ? 2 : 1,
                    is_large ? random.between(22, 28) : random.between(8, 14),
                    is_large ? random.between(19, 24) : random.between(11, 18),
                    i % 9 == 1 ? random.between(129, 150) : random.between(16, 35),
                    {3, 3}};
    for (Index& amount : windows.padding) amount = random.among({-1, 0, 1, 1, 1, 2});
    check_product(convolution, random, windows, random.between(16, is_large ? 20 : 50), 1, 4e-6);
  }
}

TEST(Pooling, RandomWindows) {
  Random random(8);
  for (int i = 0; i < 300; ++i) {
    SCOPED_TRACE(i);
    const Windows windows = i < 6 ? Windows{2, 30, 31, 40, {3, 3}, {2, 2}, {1, 1}, {1, 1, 1, 1}}
                                  : random_windows(random, random.size(40));
    Values x = random.values(windows.batch * windows.height * windows.width * windows.channels);
    if (random.one_in(2)) random.poison(x);
    const bool is_max = i % 3 == 0;
    const bool has_divisor = i % 3 == 1;
    Call call = windows.call(is_max ? max_pool : average_pool, x, windows.channels);
    call.threads = 3;
    if (has_divisor) call.attributes["divisor"] = 7.;
    std::vector<Expected> expected;
    for (const Sizes& taps : windows.taps()) {
      for (Index c = 0; c < windows.channels; ++c) {
        double total = is_max ? -HUGE_VAL : 0;
        double count = 0;
        for (const Index tap : taps) {
          if (tap < 0) continue;
          total =
              !is_max || std::isnan(x[tap + c]) ? total + x[tap + c] : std::max<double>(total, x[tap + c]);
          ++count;
        }
        expected.push_back(is_max ? Expected{total, 0} : Expected{total / (has_divisor ? 7 : count), 1e-6});
      }
    }
    expect_results(call, {expected});
  }
}

}  // namespace
}  // namespace hilo::kernels::fused::test
