#include "core/check_rule.hpp"

#include <cmath>
#include <cstring>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/float_codec.hpp"

namespace hilo {
namespace {

// A real number, or half of a complex one.
class Part {
 public:
  Part(DType dtype, const Tensor& tensor, std::size_t index) {
    const std::size_t width = byte_width(dtype);
    std::uint64_t bits = 0;
    std::memcpy(&bits, tensor.bytes().data() + index * width, width);
    bits &= UINT64_MAX >> (64 - bit_width(dtype));
    value_ = decode_float(dtype, bits);
    const std::uint64_t sign_bit = std::uint64_t{1} << (bit_width(dtype) - 1);
    rank_ = std::signbit(value_) ? -WideInteger{bits & ~sign_bit} : WideInteger{bits};
  }

  double value() const { return value_; }
  /// For finite values, whose bit patterns are in the order of their magnitudes.
  std::uint64_t ulps_to(const Part& other) const {
    return static_cast<std::uint64_t>(rank_ > other.rank_ ? rank_ - other.rank_ : other.rank_ - rank_);
  }

 private:
  double value_;
  WideInteger rank_;
};

// Empty for a pass; else the distance in the rule's unit, which is infinite where it has no meaning.
std::optional<double> miss(const CheckRule& rule, const Part& actual, const Part& expected) {
  if (!std::isfinite(actual.value()) || !std::isfinite(expected.value())) {
    const bool are_nan = std::isnan(actual.value()) && std::isnan(expected.value());
    const bool match = actual.value() == expected.value() || (are_nan && rule.kind != CheckRule::Kind::equal);
    return match && rule.fewest_ulps == 0 ? std::nullopt : std::optional(HUGE_VAL);
  }
  if (rule.kind == CheckRule::Kind::absolute) {
    const double distance = std::fabs(actual.value() - expected.value());
    return distance <= rule.tolerance ? std::nullopt : std::optional(distance);
  }
  const std::uint64_t ulps = actual.ulps_to(expected);
  const bool is_within = ulps >= rule.fewest_ulps && ulps <= rule.most_ulps;
  return is_within ? std::nullopt : std::optional(static_cast<double>(ulps));
}

std::string describe_demand(const CheckRule& rule) {
  if (rule.kind == CheckRule::Kind::equal) return "equal";
  if (rule.kind == CheckRule::Kind::absolute) return formatted("within {}", rule.tolerance);
  if (rule.fewest_ulps == 0) return formatted("within {} ULP", rule.most_ulps);
  return formatted("{} to {} ULP away", rule.fewest_ulps, rule.most_ulps);
}

}  // namespace

std::optional<std::string> describe_failure(const CheckRule& rule, const Tensor& actual,
                                            const Tensor& expected) {
  const ElementCodec codec(actual.type().dtype());
  if (actual.type() != expected.type() || codec.is_integer()) return describe_mismatch(actual, expected);

  const std::size_t parts = codec.is_complex() ? 2 : 1;
  const std::size_t count = actual.type().element_count();
  std::size_t failures = 0;
  std::size_t worst = 0;
  std::optional<double> worst_miss;
  for (std::size_t element = 0; element < count; ++element) {
    std::optional<double> off_by;
    for (std::size_t i = element * parts; i < (element + 1) * parts; ++i) {
      off_by = std::max(off_by, miss(rule, {codec.part(), actual, i}, {codec.part(), expected, i}));
    }
    if (off_by) ++failures;
    if (off_by > worst_miss) {
      worst = element;
      worst_miss = off_by;
    }
  }
  if (!worst_miss) return std::nullopt;
  const std::string_view unit = rule.kind == CheckRule::Kind::absolute ? "" : " ULP";
  return formatted("{} of {} {} not {}; {}{}{}", failures, counted(count, "element"),
                   failures == 1 ? "is" : "are", describe_demand(rule), failures == 1 ? "" : "worst ",
                   describe_element(actual, expected, worst),
                   std::isfinite(*worst_miss) ? formatted(" (off by {:.6g}{})", *worst_miss, unit) : "");
}

}  // namespace hilo
