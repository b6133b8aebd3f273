// The comparisons of StableHLO's self-checking programs.
#pragma once

#include <cstdint>
#include <hilo/tensor.hpp>
#include <optional>
#include <string>

namespace hilo {

/// Integers must be equal under every rule. The parts of a complex number are judged one by one.
struct CheckRule {
  enum class Kind {
    equal,     ///< As IEEE 754 has it: NaN equals nothing, and the two zeros are equal.
    absolute,  ///< Within `tolerance`. NaN matches NaN, and an infinity only itself.
    ulps,      ///< As `absolute`, but counting the values of the type that lie between.
  };

  Kind kind = Kind::equal;
  double tolerance = 0;
  std::uint64_t fewest_ulps = 0;
  std::uint64_t most_ulps = 0;
};

/// Empty if `actual` passes; else one line with the count of failures and the worst of them.
std::optional<std::string> describe_failure(const CheckRule& rule, const Tensor& actual,
                                            const Tensor& expected);

}  // namespace hilo
