// A call that is wrong in any one way is an error.

#include "kernels/custom_call.hpp"
#include "support/support.hpp"

namespace hilo::test {
namespace {

Type f32(Dims dims) { return Type(DType::f32, std::move(dims)); }
Type i32(Dims dims) { return Type(DType::i32, std::move(dims)); }

// `scalars` are the values of the first operands. The others are zeros.
void run(const CustomCall& call, const std::vector<int>& scalars = {}) {
  std::vector<Buffer> inputs;
  for (const Type& type : call.operands) {
    const bool is_given = inputs.size() < scalars.size();
    inputs.push_back(Device::open("xla:cpu").upload(
        is_given ? Tensor::scalar(scalars[inputs.size()]).cast(type.dtype()) : Tensor::zeros(type)));
  }
  call.compile()(inputs).at(0).view();
}

testing::AssertionResult is_refused(const CustomCall& call, std::string_view words = "",
                                    const std::vector<int>& scalars = {}) {
  return fails_with(ErrorCode::invalid_argument, {call.target, words}, [&] { run(call, scalars); })
         << " for " << call.target << ": " << joined(call.operands) << " to " << joined(call.results);
}

std::vector<CustomCall> valid_calls() {
  const Type square = f32({2, 3, 3});
  const Type tall = f32({2, 4, 3});
  const Type three = f32({2, 3});
  const Type two = f32({2, 2});
  const Type info = i32({2});
  const Type vectors(DType::c64, {2, 3, 3});
  const std::pair<std::string, std::string> lower{"uplo", letter('L')};
  return {
      {"lapack_sgetrf_ffi", {tall}, {tall, i32({2, 3}), info}},
      {"lapack_spotrf_ffi", {square}, {square, info}, {lower}},
      {"lapack_strsm_ffi",
       {square, tall},
       {tall},
       {{"side", letter('R')}, lower, {"trans_x", letter('N')}, {"diag", letter('U')}}},
      {"lapack_sgtsv_ffi", {three, three, three, square}, {three, three, three, square, info}},
      {"tridiagonal_solve_perturbed_ffi", {three, three, three, square}, {square}},
      {"lapack_sgeqrf_ffi", {tall}, {tall, three}},
      {"lapack_sgeqp3_ffi", {tall, i32({2, 3})}, {tall, i32({2, 3}), three}},
      {"lapack_sorgqr_ffi", {tall, three}, {tall}},
      {"lapack_sormqr_ffi", {square, three, tall}, {tall}, {{"left", "false"}, {"transpose", "true"}}},
      {"lapack_ssyevd_ffi", {square}, {square, three, info}, {{"mode", letter('V')}, lower}},
      {"lapack_ssytrd_ffi", {square}, {square, three, two, two, info}, {lower}},
      {"lapack_sgeev_ffi",
       {square},
       {three, three, vectors, vectors, info},
       {{"compute_left", letter('V')}, {"compute_right", letter('N')}}},
      {"lapack_sgees_ffi",
       {square},
       {square, square, three, three, info, info},
       {{"mode", letter('V')}, {"sort", letter('N')}}},
      {"lapack_sgehrd_ffi", {square}, {square, two, info}, {{"low", "1 : i32"}, {"high", "3 : i32"}}},
      {"lapack_sgesdd_ffi", {tall}, {tall, three, f32({2, 4, 4}), square, info}, {{"mode", letter('A')}}},
      {"lapack_sgesvd_ffi", {tall}, {tall, three, tall, square, info}, {{"mode", letter('S')}}},
      {"cpu_lgamma_ffi", {three}, {three}},
  };
}

// Another element type, no dimensions, and each dimension too short.
std::vector<Type> wrong_types(const Type& type) {
  const Dims dims(type.dims().begin(), type.dims().end());
  std::vector<Type> types{Type(DType::i8, dims), Type(type.dtype(), {})};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    Dims shorter = dims;
    --shorter[axis];
    types.emplace_back(type.dtype(), shorter);
  }
  return types;
}

TEST(MalformedLapack, EachArrayIsChecked) {
  for (const CustomCall& valid : valid_calls()) {
    run(valid);
    for (const auto side : {&CustomCall::operands, &CustomCall::results}) {
      for (std::size_t position = 0; position < (valid.*side).size(); ++position) {
        for (const Type& type : wrong_types((valid.*side)[position])) {
          CustomCall wrong = valid;
          (wrong.*side)[position] = type;
          const bool is_tau =
              side == &CustomCall::operands && position == 1 && valid.target.ends_with("qr_ffi");
          if (is_tau && type == f32({2, 2})) continue;  // Fewer reflectors are allowed.
          EXPECT_TRUE(is_refused(wrong));
        }
      }
    }
  }
}

TEST(MalformedLapack, ArraysAreCounted) {
  for (const CustomCall& valid : valid_calls()) {
    CustomCall wrong = valid;
    wrong.operands.pop_back();
    EXPECT_TRUE(is_refused(wrong, "but the call has"));
    wrong = valid;
    wrong.results.push_back(f32({}));
    EXPECT_TRUE(is_refused(wrong, "but the call has"));
  }
}

TEST(MalformedLapack, EachAttributeIsChecked) {
  for (const CustomCall& valid : valid_calls()) {
    for (const auto& [name, value] : valid.attributes) {
      CustomCall wrong = valid;
      wrong.attributes.erase(name);
      EXPECT_TRUE(is_refused(wrong, name));
      if (value == "true" || value == "false") continue;
      // The low byte of the last is the letter L.
      for (const char* other : {"0 : ui8", "\"L\"", "332 : i32"}) {
        wrong.attributes[name] = other;
        EXPECT_TRUE(is_refused(wrong, name));
      }
    }
  }
}

TEST(MalformedLapack, ReflectorsMustFit) {
  EXPECT_TRUE(is_refused({"lapack_sorgqr_ffi", {f32({4, 3}), f32({4})}, {f32({4, 3})}}, "4 reflectors"));
  EXPECT_TRUE(is_refused({"lapack_sorgqr_ffi", {f32({3, 4}), f32({3})}, {f32({3, 4})}}, "orthogonal"));
}

TEST(MalformedLapack, AnOperandThatWouldBeOverwrittenIsRefused) {
  const Type square = f32({3, 3});
  CustomCall call{
      "lapack_sormqr_ffi", {square, f32({3}), square}, {square}, {{"left", "true"}, {"transpose", "true"}}};
  call.aliases =
      "#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = "
      "[]>";
  EXPECT_TRUE(is_refused(call, "aliased"));
}

TEST(MalformedLapack, TooManyColumnsAreRefused) {
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  const CustomCall with_status{"lapack_sgetrf_ffi", {f32({0, huge})}, {f32({0, huge}), i32({0}), i32({})}};
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"2^31"}, [&] { run(with_status); }));
}

TEST(MalformedLapack, TheScalarsOfAnUntypedCallMustFitItsArrays) {
  CustomCall call{"blas_strsm", std::vector(7, i32({})), {f32({2, 3, 4})}};
  call.operands.insert(call.operands.end(), {f32({}), f32({2, 3, 3}), f32({2, 3, 4})});
  const std::vector valid{1, 1, 2, 1, 3, 4, 2};
  run(call, valid);
  for (std::size_t position = 0; position < valid.size(); ++position) {
    for (const int value : {-1, valid[position] + 1}) {
      std::vector scalars = valid;
      scalars[position] = value;
      EXPECT_TRUE(is_refused(call, "the operand", scalars));
    }
  }
  for (const char* target :
       {"blas_dtrsm", "lapack_spotrf", "lapack_cgeev", "lapack_zgees", "lapack_sgehrd", "lapack_chetrd"}) {
    EXPECT_TRUE(is_refused({target, {f32({3, 3})}, {f32({3, 3})}}, "but the call has"));
  }
}

}  // namespace
}  // namespace hilo::test
