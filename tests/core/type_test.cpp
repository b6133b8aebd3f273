#include <array>
#include <hilo/tensor.hpp>

#include "core/layout.hpp"
#include "support/support.hpp"

namespace hilo::test {
namespace {

using testing::ElementsAre;

TEST(Type, ReadsWhatItPrints) {
  for (const char* text : {"f32", "2x3xi8", "0x4xcomplex<f64>", "?x4xui2", "(b)x(mod(t, 2))x3xf8E4M3FN"}) {
    EXPECT_EQ(to_string(Type::parse(text)), text);
  }
  for (const DType dtype : all_dtypes()) EXPECT_EQ(parse_dtype(to_string(dtype)), dtype);
  EXPECT_EQ(Type::parse("2xc64"), Type(DType::c64, {2}));
}

TEST(Type, KnowsItsSize) {
  EXPECT_EQ(Type(DType::c128, {2, 3}).byte_size(), 96);
  EXPECT_EQ(Type(DType::i4, {5}).byte_size(), 5);
  EXPECT_EQ(Type(DType::f32, {4, 0}).element_count(), 0);
  EXPECT_EQ(Type::token().byte_size(), 0);
}

TEST(Type, NamesDimensions) {
  const Type type = Type::symbolic(DType::f32, {"b", "?", "3"});
  EXPECT_THAT(type.dims(), ElementsAre(Type::dynamic, Type::dynamic, 3));
  EXPECT_EQ(type.dim_name(0), "b");
  EXPECT_EQ(type.dim_name(1), "");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"no fixed size"}, [&] { type.byte_size(); }));
  EXPECT_EQ(Type::symbolic(DType::f32, {"3"}), Type(DType::f32, {3}));
}

TEST(Type, RefusesWhatWouldKillAnEngine) {
  constexpr auto invalid = ErrorCode::invalid_argument;
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  EXPECT_TRUE(fails_with(invalid, {"negative"}, [] { return Type(DType::f32, {2, -1}); }));
  EXPECT_TRUE(fails_with(invalid, {"too large"}, [] { return Type(DType::f32, {huge, 0, huge}); }));
  EXPECT_TRUE(fails_with(invalid, {"rank 65"}, [] { return Type(DType::f32, Dims(65, 1)); }));
  EXPECT_TRUE(fails_with(invalid, {"99"}, [] { return Type(static_cast<DType>(99)); }));
  EXPECT_TRUE(fails_with(invalid, {"token"}, [] { Tensor::zeros(Type::token()); }));
  EXPECT_TRUE(fails_with(invalid, {"not a dimension"}, [] { Type::parse("99999999999999999999xf32"); }));
  EXPECT_TRUE(fails_with(invalid, {"not a type"}, [] { Type::parse("2x"); }));
}

TEST(Tensor, OwnsAlignedMemoryOrBorrows) {
  const Tensor owned = Tensor::of<float>({1, 2, 3}, {3});
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(owned.bytes().data()) % Tensor::alignment, 0);

  const std::array<int, 2> values{4, 5};
  Tensor borrowed = Tensor::borrow(Type(DType::i32, {2}), std::as_bytes(std::span(values)));
  EXPECT_EQ(borrowed.values<int>().data(), values.data());
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"read-only"}, [&] { borrowed.mutable_bytes(); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"2xi32", "f32"}, [&] { borrowed.values<float>(); }));
}

TEST(Tensor, CountsItsValues) {
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"4 elements", "got 3"},
                         [] { Tensor::of<float>({1, 2, 3}, {2, 2}); }));
}

TEST(Layout, RearrangesBothWays) {
  const Tensor cube = Tensor::of<std::int16_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {2, 3, 2});
  const Tensor arranged = to_layout(cube, {1, 0, 2});
  EXPECT_THAT(arranged.to_vector<std::int16_t>(), ElementsAre(0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11));
  EXPECT_EQ(from_layout(arranged, {1, 0, 2}).to_vector<std::int16_t>(), cube.to_vector<std::int16_t>());
  EXPECT_TRUE(is_row_major(Type(DType::f32, {1, 5}), {0, 1}));
  EXPECT_FALSE(is_row_major(Type(DType::f32, {2, 5}), {0, 1}));
}

}  // namespace
}  // namespace hilo::test
