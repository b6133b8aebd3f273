#include "passes/fusion/softmax.hpp"

#include <limits>

#include "core/text.hpp"
#include "passes/fused_form.hpp"
#include "passes/fusion/arithmetic.hpp"
#include "passes/fusion/patterns.hpp"

namespace hilo::passes::fusion {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

// Without the maximum, a softmax overflows where the kernel would not.
std::optional<ArrayAccess> plain_scores(const ArrayAccess& weights) {
  std::vector<Factor> factors = factors_of(weights);
  if (factors.size() != 2 || factors[0].is_divisor == factors[1].is_divisor) return std::nullopt;
  if (factors[0].is_divisor) std::swap(factors[0], factors[1]);
  const std::vector<ArrayAccess> exponent = operands_of(factors[0].access, OpKind::exponential);
  const std::optional<ArrayAccess> summed = reduced(factors[1].access, OpKind::add, 0);
  if (exponent.empty() || !summed || !reads_same(*summed, factors[0].access)) return std::nullopt;
  const std::vector<ArrayAccess> difference = operands_of(exponent[0], OpKind::subtract);
  if (difference.empty()) return std::nullopt;
  const std::optional<ArrayAccess> searched = reduced(difference[1], OpKind::maximum, minus_infinity);
  return searched && reads_same(*searched, difference[0]) ? std::optional(difference[0]) : std::nullopt;
}

// Moves `condition` back past a negation, and says whether there was one.
bool take_negation(ArrayAccess& condition) {
  const std::vector<ArrayAccess> negated = operands_of(condition, OpKind::not_);
  if (!negated.empty()) condition = negated[0];
  return !negated.empty();
}

// Whether `condition` is `truth` just where a whole row of `scores` is minus infinity.
bool finds_empty_rows(ArrayAccess condition, bool truth, const ArrayAccess& scores) {
  if (take_negation(condition)) truth = !truth;
  std::optional<ArrayAccess> each =
      truth ? reduced(condition, OpKind::and_, 1) : reduced(condition, OpKind::or_, 0);
  if (!each) return false;
  if (take_negation(*each)) truth = !truth;
  std::vector<ArrayAccess> compared = operands_of(*each, OpKind::compare);
  if (compared.empty()) return false;
  if (constant_at(compared[0])) std::swap(compared[0], compared[1]);
  return peeled(*each).array->producer()->attribute("comparison_direction").as_string() ==
             (truth ? "EQ" : "NE") &&
         constant_at(compared[1]) == minus_infinity && reads_same(compared[0], scores);
}

void fuse_softmax(Rewriter& rewriter, const ir::Op& op) {
  const Term result = op.result();
  if (result.rank() == 0 ||
      !suits_row_kernels(result.type().element_count() / result.dim(-1), result.dim(-1), 16))
    return;
  const Index last = result.rank() - 1;
  const std::optional<ArrayAccess> scores =
      plain_scores(whole(op.result(), {transforms::range(0, last), {last}}));
  const std::optional<ArrayAccess> input = scores ? covering(*scores) : std::nullopt;
  if (!input || !is_self_contained(op, {*input})) return;
  const Scope scope = rewriter.before(op.result());
  Call call{fused::softmax_target,
            formatted("{}x{}", size_of(input->axes[0]), result.dim(last)),
            {gathered(*input)}};
  call.set("columns", result.dim(last));
  rewriter.replace(op.result(), rewriter.add(std::move(call), {result.dims()})[0]);
}

}  // namespace

std::optional<Softmax> softmax_at(const ArrayAccess& weights) {
  const std::vector<ArrayAccess> choice = operands_of(weights, OpKind::select);
  if (choice.empty()) {
    const std::optional<ArrayAccess> scores = plain_scores(weights);
    return scores ? std::optional(Softmax{*scores}) : std::nullopt;
  }
  const bool is_zero_first = constant_at(choice[1]) == 0;
  const std::optional<ArrayAccess> scores = plain_scores(choice[is_zero_first ? 2 : 1]);
  const bool is_safe = scores && constant_at(choice[is_zero_first ? 1 : 2]) == 0 &&
                       finds_empty_rows(choice[0], is_zero_first, *scores);
  return is_safe ? std::optional(Softmax{*scores, true}) : std::nullopt;
}

void fuse_softmaxes(Rewriter& rewriter) {
  rewriter.for_each({OpKind::divide, OpKind::multiply},
                    [&](const ir::Op& op) { fuse_softmax(rewriter, op); });
}

}  // namespace hilo::passes::fusion
