// A user's program can name the fused targets, so a wrong call must be an error and never a wild access.

#include "fused_kernels/call.hpp"
#include "support/support.hpp"

namespace hilo::kernels::fused::test {
namespace {

Tensor zeros(DType dtype, const Sizes& dims) { return Tensor::zeros(Type(dtype, dims)); }

Tensor floats(const Sizes& dims) { return zeros(DType::f32, dims); }
Type result(const Sizes& dims) { return Type(DType::f32, dims); }

Call good_linear() {
  return {linear,
          {floats({3, 5}), zeros(DType::u8, {640}), floats({20}), floats({3, 20})},
          {result({3, 20})},
          {{"format", "f32"},
           {"depth", Index{5}},
           {"columns", Index{20}},
           {"bias", Index{1}},
           {"residual", Index{1}},
           {"activation", "clamp"},
           {"low", 0.}}};
}

Call good_convolution() {
  return {convolution,
          {floats({1, 5, 6, 4}), zeros(DType::u8, {384})},
          {result({1, 3, 5, 6})},
          {{"format", "bf16"},
           {"window", Sizes{3, 2}},
           {"strides", Sizes{2, 1}},
           {"dilations", Sizes{1, 1}},
           {"padding", Sizes{1, 1, 0, 0}},
           {"groups", Index{2}}}};
}

Call good_attention() {
  return {
      attention,
      {floats({2, 3, 4}), floats({2, 5, 4}), floats({2, 5, 6}), floats({5}), zeros(DType::boolean, {3, 5})},
      {result({2, 3, 6})},
      {{"batch", Sizes{2}},
       {"queries", Index{3}},
       {"keys", Index{5}},
       {"depth", Index{4}},
       {"value_depth", Index{6}},
       {"bias", Index{1}},
       {"mask", Index{1}},
       {"q_strides", Sizes{12, 4, 1}},
       {"k_strides", Sizes{20, 4, 1}},
       {"v_strides", Sizes{30, 6, 1}},
       {"bias_strides", Sizes{0, 0, 1}},
       {"mask_strides", Sizes{0, 5, 1}},
       {"result_strides", Sizes{18, 6, 1}},
       {"k_offset", Index{0}}}};
}

std::vector<Call> good_calls() {
  return {good_linear(),
          good_convolution(),
          good_attention(),
          {pack_matrix, {floats({3, 5}), floats({3, 2})}, {Type(DType::u8, {128})}, {{"format", "int8"}}},
          {max_pool, {floats({1, 4, 4, 3})}, {result({1, 3, 3, 3})}, {{"window", Sizes{2, 2}}}},
          {average_pool,
           {floats({1, 4, 4, 3})},
           {result({1, 1, 1, 3})},
           {{"window", Sizes{4, 4}}, {"strides", Sizes{1, 1}}, {"padding", Sizes{0, 0, 0, 0}}}},
          {layer_norm,
           {floats({2, 3}), floats({3})},
           {result({2, 3}), result({2, 3})},
           {{"columns", Index{3}}, {"epsilon", 1.}, {"gamma", Index{1}}}},
          {softmax, {floats({2, 3})}, {result({2, 3})}, {{"columns", Index{3}}}}};
}

testing::AssertionResult is_refused(const Call& call, std::initializer_list<std::string_view> words = {}) {
  return hilo::test::fails_with(ErrorCode::invalid_argument, words,
                                [&] { call.run(variants().back().routines); });
}

Call with(Call call, const std::string& attribute, const decltype(Call::attributes)::mapped_type& value) {
  call.attributes[attribute] = value;
  return call;
}

TEST(MalformedCall, ErrorsSayWhatIsWrong) {
  EXPECT_TRUE(is_refused(with(good_linear(), "depth", Index{4}), {"x must have 12 elements", "3x5xf32"}));
  EXPECT_TRUE(is_refused(with(good_linear(), "format", "bf16"), {"the packed matrix must have 384"}));
  EXPECT_TRUE(is_refused(with(good_linear(), "format", "f16"), {"'f16'", "f32, bf16 or int8"}));
  EXPECT_TRUE(is_refused(with(good_linear(), "activation", "swish"), {"'swish'", "silu"}));
  EXPECT_TRUE(is_refused(with(good_linear(), "low", double{nan}), {"clamp is NaN"}));
  EXPECT_TRUE(is_refused(with(good_linear(), "residual", Index{0}), {"takes 3 operands"}));
  EXPECT_TRUE(is_refused(with(good_convolution(), "groups", Index{4}), {"6 features", "4 groups"}));
  EXPECT_TRUE(is_refused(with(good_convolution(), "strides", Sizes{1, 1}), {"1 x 5 x 5 pixels"}));
  EXPECT_TRUE(is_refused(with(good_convolution(), "strides", Sizes{0, 1}), {"'strides' holds 0"}));
  EXPECT_TRUE(is_refused(with(good_attention(), "k_offset", Index{1}), {"strides of k reach outside"}));
  EXPECT_TRUE(is_refused(with(good_attention(), "result_strides", Sizes{0, 6, 1}), {"transposition"}));
  EXPECT_TRUE(is_refused(with(good_attention(), "batch", Sizes(7, 1)), {"'batch' must have 6"}));
}

TEST(MalformedCall, EveryArrayIsChecked) {
  for (const Call& good : good_calls()) {
    ASSERT_NO_THROW(good.run(variants().back().routines));
    const auto smaller = [](const Type& type) {
      Sizes dims(type.dims().begin(), type.dims().end());
      --dims.front();
      return dims;
    };
    for (std::size_t i = 0; i < good.operands.size(); ++i) {
      const Type& type = good.operands[i].type();
      Call call = good;
      call.operands[i] = zeros(type.dtype(), smaller(type));
      EXPECT_TRUE(is_refused(call));
      call.operands[i] = zeros(DType::f16, {type.dims().begin(), type.dims().end()});
      EXPECT_TRUE(is_refused(call));
    }
    for (std::size_t i = 0; i < good.results.size(); ++i) {
      Call call = good;
      call.results[i] = Type(good.results[i].dtype(), smaller(good.results[i]));
      EXPECT_TRUE(is_refused(call));
      call.results[i] = Type(DType::f16, {good.results[i].dims().begin(), good.results[i].dims().end()});
      EXPECT_TRUE(is_refused(call));
    }
    EXPECT_TRUE(is_refused({good.handler, {}, good.results, good.attributes}));
    EXPECT_TRUE(is_refused({good.handler, good.operands, {}, good.attributes}));
    EXPECT_TRUE(is_refused({good.handler, good.operands, good.results, {}}));
  }
}

// The fences around the arrays end the process if a call that is accepted goes outside them.
TEST(MalformedCall, AnyIntegersAreRefusedOrSafe) {
  constexpr Index most = std::numeric_limits<Index>::max();
  const Sizes extremes = {-most - 1,      -0x7fffffff,    -1,  0, 1, 2, 3, 7, 0x7fffffff,
                          Index{1} << 32, Index{1} << 62, most};
  Random random(1);
  int refused = 0;
  int accepted = 0;
  for (const Call& good : good_calls()) {
    for (int i = 0; i < 600; ++i) {
      Call call = good;
      for (Index changes = random.between(1, 3); changes > 0; --changes) {
        auto& value =
            std::next(call.attributes.begin(), random.between(0, std::ssize(call.attributes) - 1))->second;
        if (auto* one = std::get_if<Index>(&value)) *one = random.among(extremes);
        if (auto* list = std::get_if<Sizes>(&value))
          (*list)[random.between(0, std::ssize(*list) - 1)] = random.among(extremes);
      }
      try {
        call.run(variants().back().routines);
        ++accepted;
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::invalid_argument) << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 2000);
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace hilo::kernels::fused::test
