// Calls a fused kernel as an engine would, without the wait for a compile, so that thousands of shapes can be
// tried. Every array ends or starts at a page that cannot be touched.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <variant>

#include "kernels/fused/kernels.hpp"

namespace hilo::kernels::fused::test {

using Values = std::vector<float>;
using Sizes = std::vector<Index>;

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct Variant {
  std::string name;
  const Routines& routines;
};

/// Those that this processor has, and the emulated ones.
const std::vector<Variant>& variants();

struct Call {
  void add(const Values& values, Sizes dims = {});
  /// Also sets the flag of that name.
  void add_optional(const std::string& name, const Values& values);
  /// The results. Elements that the kernel did not write are 12345.
  std::vector<Tensor> run(const Routines& routines) const;

  Handler* handler;
  std::vector<Tensor> operands = {};
  std::vector<Type> results = {};
  std::map<std::string, std::variant<Index, double, std::string, Sizes>, std::less<>> attributes = {};
  std::size_t threads = 1;
};

/// A value computed in f64, and how far from it a result may be. NaN and infinities must be matched exactly.
struct Expected {
  double value;
  double tolerance;
};

testing::AssertionResult matches(const Tensor& result, const std::vector<Expected>& expected);
/// Runs the call with every variant, and checks that its threads change nothing.
void expect_results(const Call& call, const std::vector<std::vector<Expected>>& expected);

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  Index between(Index least, Index most);
  bool one_in(Index count) { return between(1, count) == 1; }
  Index among(const Sizes& choices) { return choices[between(0, std::ssize(choices) - 1)]; }
  /// Mostly small or next to a multiple of 16, and seldom 0.
  Index size(Index most);
  /// From -1 to 1.
  Values values(Index count);
  /// Puts in up to three NaNs and infinities, and some zeros for them to meet.
  void poison(Values& values);

 private:
  std::mt19937 engine_;
};

}  // namespace hilo::kernels::fused::test
