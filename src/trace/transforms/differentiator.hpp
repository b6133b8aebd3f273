// Forward differentiation. Reverse mode is this, split in two, and then `Transposer` on the linear half.
#pragma once

#include <hilo/error.hpp>
#include <string_view>
#include <unordered_map>

#include "trace/transforms/term.hpp"
#include "trace/transforms/transforms.hpp"

namespace hilo::transforms {

/// Floating-point and complex values that are not empty, and tuples that hold any.
bool has_tangent(const ir::Type& type);

struct Duals {
  Terms primals;
  Terms tangents;
};

enum class Mode {
  forward,  ///< A loop or a branch computes values and tangents together.
  split,    ///< It becomes two: one that also saves residuals, and one that is linear in the tangents.
};

/// Runs prepared regions, adding to the scope their ops and those of their tangents.
class Differentiator {
 public:
  Differentiator(Mode mode, const Options& options) : mode_(mode), options_(options) {}

  Duals run(const ir::Region& source, const Duals& arguments);
  /// Adds only the ops that need no tangent. For `Mode::split`.
  Linearization linearize(const ir::Region& source, const Terms& arguments, const Flags& is_active);

 private:
  Term tangent_of(const ir::Value* value) const;
  Duals duals_of(std::span<ir::Value* const> values) const;
  void bind(std::span<ir::Value* const> values, const Duals& duals);
  /// The tangents of an op's operands and captures, but for zeros.
  Terms tangents_into(const ir::Op& op) const;

  Duals differentiate(const ir::Op& op);
  Duals without_tangents(const ir::Op& op);
  Duals refused(const ir::Op& op, ErrorCode code, std::string_view reason);
  Duals composite(const ir::Op& op);
  Duals custom_jvp(const ir::Op& op);
  Duals custom_vjp(const ir::Op& op);

  // In jvp_control.cpp.
  Duals forward_branch(const ir::Op& op);
  Duals forward_while(const ir::Op& op);
  Duals forward_scan(const ir::Op& op);
  Duals split_branch(const ir::Op& op);
  Duals split_scan(const ir::Op& op);

  Mode mode_;
  Options options_;
  ir::ValueMap primals_;
  std::unordered_map<const ir::Value*, Term> tangents_;
};

/// What a rule works on. `op` has been added already, on the primals, and some tangent is not zero.
struct Step {
  const ir::Op& op;
  Terms x;
  Terms dx;
  /// The results of `op`. A rule may replace them.
  Terms y;
};

/// The rules, by family. Each gives the results' tangents, or nothing for an op that it does not know. What
/// they do with a tangent is linear, and `Transposer` has a rule for it.
std::optional<Terms> elementwise_tangents(const Step& step);
std::optional<Terms> array_tangents(Step& step);

/// The name of the linear op that a custom VJP leaves in `Mode::split`. Its region is its own transpose.
inline constexpr std::string_view pullback_name = "hilo.pullback";

}  // namespace hilo::transforms
