#include <cmath>
#include <hilo/tensor.hpp>
#include <sstream>

#include "support/support.hpp"

namespace hilo::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

std::string reprinted(std::string_view literal) { return to_string(Tensor::parse(literal)); }
std::string cast(std::string_view literal, DType dtype) {
  return to_string(Tensor::parse(literal).cast(dtype));
}

std::optional<std::string> mismatch(std::string_view actual, std::string_view expected,
                                    Tolerance tolerance = {}) {
  return describe_mismatch(Tensor::parse(actual), Tensor::parse(expected), tolerance);
}

testing::AssertionResult is_refused(std::string_view literal, std::string_view words) {
  return fails_with(ErrorCode::invalid_argument, {words}, [&] { Tensor::parse(literal); });
}

TEST(TensorPrinting, ShowsNestedListsOnOneLine) {
  std::ostringstream out;
  out << Tensor::of<float>({7, 11, 9, 13}, {2, 2});
  EXPECT_EQ(out.str(), "[[7, 11], [9, 13]]");
  EXPECT_EQ(to_string(Tensor::scalar(0.1F)), "0.1");
  EXPECT_EQ(to_string(Tensor::of<bool>({true, false}, {2})), "[true, false]");
  EXPECT_EQ(to_string(Tensor::of<std::int8_t>({-128, 65}, {2})), "[-128, 65]");
  EXPECT_EQ(to_string(Tensor::scalar(UINT64_MAX)), "18446744073709551615");
  EXPECT_EQ(to_string(Tensor::scalar(std::complex<float>(1.5, -2))), "1.5-2j");
  EXPECT_EQ(to_string(Tensor::of<double>({-NAN, -HUGE_VAL, -0.0, 1e5, 1e300}, {5})),
            "[nan, -inf, -0, 100000, 1e+300]");
  EXPECT_EQ(to_string(Tensor::zeros(Type(DType::f32, {1 << 30, 0}))), "[]");
  EXPECT_EQ(reprinted("3xbf16=0.1,3.14159,1e10"), "[0.1, 3.14, 10000000000]");
}

TEST(TensorPrinting, ShowsTheEdgesOfALargeTensor) {
  Tensor ramp = Tensor::zeros(Type(DType::i32, {2, 600}));
  for (int next = 0; int& value : ramp.mutable_values<int>()) value = next++;
  EXPECT_EQ(to_string(ramp), "[[0, 1, 2, ..., 597, 598, 599], [600, 601, 602, ..., 1197, 1198, 1199]]");
  EXPECT_THAT(reprinted("1000xi8=1"), Not(HasSubstr("...")));
  EXPECT_LT(to_string(Tensor::zeros(Type(DType::i8, Dims(20, 2)))).size(), 6000U);
}

TEST(TensorPrinting, IgnoresTheHighBitsOfNarrowTypes) {
  const Tensor bytes = Tensor::of<std::uint8_t>({0x0f, 0xff, 0xa2}, {3});
  EXPECT_EQ(to_string(bytes.reinterpret(Type(DType::i4, {3}))), "[-1, -1, 2]");
  EXPECT_EQ(to_string(bytes.reinterpret(Type(DType::u2, {3}))), "[3, 3, 2]");
  EXPECT_EQ(to_string(bytes.reinterpret(Type(DType::f4e2m1fn, {3}))), "[-6, -6, 1]");
  EXPECT_EQ(Tensor::parse("i4=-1").bytes()[0], std::byte{0x0f});
}

TEST(TensorPrinting, EveryNarrowValueReadsBack) {
  for (const DType dtype : all_dtypes()) {
    if (bit_width(dtype) > 16) continue;
    for (unsigned bits = 0; bits < 1U << bit_width(dtype); ++bits) {
      const Tensor value =
          Tensor::borrow(Type(dtype), std::as_bytes(std::span(&bits, 1)).first(byte_width(dtype)));
      const std::string literal = to_string(value.type()) + "=" + to_string(value);
      ASSERT_EQ(describe_mismatch(Tensor::parse(literal), value, {0, 0}), std::nullopt) << literal;
    }
  }
}

TEST(TensorLiterals, AreReadAsPeopleTypeThem) {
  for (const char* literal : {"2x2xf32=1,2,3,4", "2x2xf32=1 2 3 4", "2x2xf32=[1 2][3 4]", "2x2xF32=[1,2,3,4]",
                              " 2x2xf32 = [[1, 2.], [+3, .4e1],] ", "2x2xi8=\"1 2 3 0x4\""}) {
    EXPECT_EQ(reprinted(literal), "[[1, 2], [3, 4]]") << literal;
  }
  EXPECT_EQ(reprinted("5xf16=-2.5"), "[-2.5, -2.5, -2.5, -2.5, -2.5]");
  EXPECT_EQ(reprinted("5xf32=NaN,inf,-Infinity,1e-999,1e-45"), "[nan, inf, -inf, 0, 1e-45]");
  EXPECT_EQ(reprinted("f32=7.038531e-26"), "7.038531e-26");  // Rounding through double gives its neighbour.
  EXPECT_EQ(reprinted("3xi1=True,0,1"), "[true, false, true]");
  EXPECT_EQ(reprinted("i64=-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(reprinted("5xcomplex<f32>=1,2j,1e-3-2e+1i,(3, 4),(inf+nanj)"),
            "[1+0j, 0+2j, 0.001-20j, 3+4j, inf+nanj]");
  EXPECT_EQ(Tensor::parse("0x3xf32=").type(), Type(DType::f32, {0, 3}));
  EXPECT_EQ(Tensor::parse("0xf32=1").type(), Type(DType::f32, {0}));
}

TEST(TensorLiterals, TakeTheirSignFromTheWantedType) {
  EXPECT_EQ(Tensor::parse("i32=4294967295", DType::u32).to_vector<std::uint32_t>().at(0), UINT32_MAX);
  EXPECT_EQ(Tensor::parse("si32=1", DType::u32).type().dtype(), DType::i32);
  EXPECT_EQ(Tensor::parse("i16=1", DType::u32).type().dtype(), DType::i16);
  EXPECT_EQ(Tensor::parse("i32=1", DType::f32).type().dtype(), DType::i32);
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"0 to 255"}, [] { Tensor::parse("i8=-1", DType::u8); }));
}

TEST(TensorLiterals, SayWhatIsWrong) {
  EXPECT_TRUE(is_refused("2xf32", "no '='"));
  EXPECT_TRUE(is_refused("2xfloat=1", "not a type"));
  EXPECT_TRUE(is_refused("?xf32=1", "not the type of an array"));
  EXPECT_TRUE(is_refused("2x2xf32=1,2,3", "takes 4 values, or one to fill it, but got 3"));
  EXPECT_TRUE(is_refused("f32=", "takes 1 value, but got 0"));
  EXPECT_TRUE(is_refused("2xf32=1,,2", "comma"));
  EXPECT_TRUE(is_refused("2xf32=[1,2", "never closed"));
  EXPECT_TRUE(is_refused("2x3xf32=[[1,2],[3,4],[5,6]]", "no row of 2x3xf32"));
  EXPECT_TRUE(is_refused("i32=1.5", "not an integer"));
  EXPECT_TRUE(is_refused("i1=2", "not a boolean"));
  for (const char* literal : {"f32=1.5x", "f32=--1", "f32=-", "c64=(1,2", "c64=j", "0xf32=x"}) {
    EXPECT_TRUE(is_refused(literal, "not a number")) << literal;
  }
  for (const char* literal : {"i8=128", "i4=-9", "ui64=18446744073709551616", "f16=70000", "f32=1e39",
                              "f64=1e999", "f8E4M3FN=inf", "f4E2M1FN=nan", "f4E2M1FN=8", "f8E8M0FNU=-1"}) {
    EXPECT_TRUE(is_refused(literal, "does not fit")) << literal;
  }
}

TEST(TensorCast, FollowsXla) {
  EXPECT_EQ(cast("5xf32=-1.9,300,-inf,nan,126.9", DType::i8), "[-1, 127, -128, 0, 126]");
  EXPECT_EQ(cast("2xf64=1e30,-5", DType::u64), "[18446744073709551615, 0]");
  EXPECT_EQ(cast("2xi32=257,-1", DType::u8), "[1, 255]");
  EXPECT_EQ(cast("3xc64=0,2j,nan", DType::boolean), "[false, true, true]");
  EXPECT_EQ(cast("c128=1.5+2j", DType::f16), "1.5");
  // 2^60 + 2^36 + 1 is just past a tie, which a double would turn into the tie itself.
  EXPECT_EQ(Tensor::parse("i64=0x1000001000000001").cast(DType::f32).to_vector<float>().at(0),
            0x1.000002p60F);
  for (const DType from : all_dtypes()) {
    for (const DType to : all_dtypes())
      EXPECT_EQ(to_string(Tensor::scalar(1).cast(from).cast(to).cast(DType::i8)), "1");
  }
}

TEST(TensorComparison, NamesTheFirstAndTheWorstDifference) {
  EXPECT_EQ(
      mismatch("2x2xf32=1,2.5,3,9", "2x2xf32=1,2,3,4"),
      "2 of 4 elements differ; first at [0, 1], got 2.5, expected 2; worst at [1, 1], got 9, expected 4");
  EXPECT_EQ(mismatch("2xf32=1", "1x2xf32=1"), "got 2xf32, expected 1x2xf32");
  EXPECT_EQ(mismatch("i64=9007199254740993", "i64=9007199254740992", {1, 1}),
            "got 9007199254740993, expected 9007199254740992");
}

TEST(TensorComparison, ScalesByTheExpectedValue) {
  EXPECT_EQ(mismatch("4xf32=1000.09,nan,inf,-0", "4xf32=1000,-nan,inf,0"), std::nullopt);
  EXPECT_NE(mismatch("f32=1000.11", "f32=1000"), std::nullopt);
  EXPECT_EQ(mismatch("f32=1", "f32=2", {0.5, 0}), std::nullopt);
  EXPECT_NE(mismatch("f32=2", "f32=1", {0.5, 0}), std::nullopt);
  EXPECT_THAT(mismatch("4xf32=1,-inf,nan,1", "4xf32=inf,inf,1,nan", {1, 1}), Optional(HasSubstr("4 of 4")));
  EXPECT_EQ(mismatch("c64=1000+0.09j", "c64=1000"), std::nullopt);
  EXPECT_NE(mismatch("c64=1+1j", "c64=1-1j"), std::nullopt);
  EXPECT_NE(mismatch("c128=0", "c128=1.7e308+1.7e308j"), std::nullopt);
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"tolerance"}, [] { mismatch("f32=1", "f32=1", {NAN, 0}); }));
}

}  // namespace
}  // namespace hilo::test
