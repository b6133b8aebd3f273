#include "kernels/special_functions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/fail.hpp"
#include "core/float_codec.hpp"

namespace hilo::kernels {
namespace {

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);  // The plain one writes a global.
}

// For x of at least 10, where this many terms of the asymptotic series, B(2k) / 2k, fill a double.
double digamma_of_large(double x) {
  const double inverse_square = 1 / (x * x);
  double sum = 0;
  for (const double term :
       {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    sum = (sum + term) * inverse_square;
  }
  return std::log(x) - 0.5 / x - sum;
}

double digamma(double x) {
  double shift = 0;
  if (x < 0) {
    const double fraction = x - std::round(x);  // Exact, which a multiple of pi would not be.
    if (fraction == 0) return std::numeric_limits<double>::quiet_NaN();
    shift = std::numbers::pi / std::tan(std::numbers::pi * fraction);
    x = 1 - x;
  }
  while (x < 10) {
    shift += 1 / x;
    x += 1;
  }
  return digamma_of_large(x) - shift;
}

using Function = double (*)(double);

template <class Element, class Map>
void map_elements(const HostCall& call, const Map& map) {
  constexpr std::size_t share = 2048;
  const std::size_t count = call.operand(0).element_count();
  const auto* from = reinterpret_cast<const Element*>(call.operand(0).bytes().data());
  auto* to = reinterpret_cast<Element*>(call.result(0).bytes().data());
  call.parallel_for((count + share - 1) / share, [&](std::size_t index) {
    const std::size_t first = index * share;
    std::transform(from + first, from + std::min(count, first + share), to + first, map);
  });
}

// Every type is computed as a double and rounded once.
void apply_elementwise(Function function, const HostCall& call) {
  if (call.operands().size() != 1 || call.results().size() != 1) {
    fail(ErrorCode::invalid_argument, "it takes 1 operand and gives 1 result, but the call has {} and {}",
         call.operands().size(), call.results().size());
  }
  const InputView& x = call.operand(0);
  const DType dtype = x.dtype();
  if (kind_of(dtype) != DTypeKind::floating || call.result(0).dtype() != dtype ||
      !std::ranges::equal(x.dims(), call.result(0).dims())) {
    fail(ErrorCode::invalid_argument, "it maps real floating-point numbers to the same type, not {} to {}",
         x.type(), call.result(0).type());
  }
  const auto on_bits = [&]<class Bits>(Bits bits) {
    return static_cast<Bits>(encode_float(dtype, function(decode_float(dtype, bits))));
  };
  if (dtype == DType::f64) return map_elements<double>(call, function);
  if (dtype == DType::f32) {
    return map_elements<float>(call, [&](float value) { return static_cast<float>(function(value)); });
  }
  if (byte_width(dtype) == 2) return map_elements<std::uint16_t>(call, on_bits);
  map_elements<std::uint8_t>(call, on_bits);
}

}  // namespace

void add_special_functions(NamedKernels& kernels) {
  kernels.emplace_back("cpu_lgamma_ffi", [](HostCall& call) { apply_elementwise(log_gamma, call); });
  kernels.emplace_back("cpu_digamma_ffi", [](HostCall& call) { apply_elementwise(digamma, call); });
}

}  // namespace hilo::kernels
