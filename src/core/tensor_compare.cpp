#include <cmath>
#include <cstring>
#include <hilo/tensor.hpp>

#include "core/elements.hpp"
#include "core/fail.hpp"

namespace hilo {
namespace {

bool is_nan(std::complex<double> value) { return std::isnan(value.real()) || std::isnan(value.imag()); }
bool is_finite(std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

// How far `actual` is outside the tolerance: zero for a match.
double excess(std::complex<double> actual, std::complex<double> expected, Tolerance tolerance) {
  if (actual == expected || (is_nan(actual) && is_nan(expected))) return 0;
  if (!is_finite(actual) || !is_finite(expected)) return HUGE_VAL;
  // Scaling comes before the magnitude, which could overflow and then allow anything.
  const double allowed = tolerance.absolute + std::abs(tolerance.relative * expected);
  const double distance = std::abs(actual - expected);
  return distance <= allowed ? 0 : distance - allowed;
}

}  // namespace

std::string describe_element(const Tensor& actual, const Tensor& expected, std::size_t index) {
  const auto dims = actual.type().dims();
  Dims place(dims.size());
  auto rest = static_cast<std::int64_t>(index);
  for (std::size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) place[axis] = rest % dims[axis];
  return formatted("{}got {}, expected {}", dims.empty() ? "" : formatted("at [{}], ", joined(place)),
                   element_text(actual, index), element_text(expected, index));
}

std::optional<std::string> describe_mismatch(const Tensor& actual, const Tensor& expected,
                                             Tolerance tolerance) {
  for (const double bound : {tolerance.relative, tolerance.absolute}) {
    if (!std::isfinite(bound) || bound < 0) {
      fail(ErrorCode::invalid_argument, "a tolerance must be finite and not negative, but got {}", bound);
    }
  }
  const Type& type = actual.type();
  if (type != expected.type()) return formatted("got {}, expected {}", type, expected.type());
  const std::byte* const got = actual.bytes().data();
  const std::byte* const wanted = expected.bytes().data();
  if (type.byte_size() == 0 || std::memcmp(got, wanted, type.byte_size()) == 0) return std::nullopt;

  const ElementCodec codec(type.dtype());
  const std::size_t count = type.element_count();
  std::size_t mismatches = 0;
  std::size_t first = 0;
  std::size_t worst = 0;
  double worst_excess = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double off_by =
        codec.is_integer() ? std::fabs(static_cast<double>(codec.integer(got, i) - codec.integer(wanted, i)))
                           : excess(codec.number(got, i), codec.number(wanted, i), tolerance);
    if (off_by == 0) continue;
    if (mismatches++ == 0) first = i;
    if (off_by > worst_excess) {
      worst = i;
      worst_excess = off_by;
    }
  }
  if (mismatches == 0) return std::nullopt;
  if (count == 1) return describe_element(actual, expected, 0);
  std::string text =
      formatted("{} of {} elements {}; first {}", mismatches, count, mismatches == 1 ? "differs" : "differ",
                describe_element(actual, expected, first));
  if (worst != first) text += "; worst " + describe_element(actual, expected, worst);
  return text;
}

}  // namespace hilo
