// Layer norm and RMS norm. Accesses are of rows by columns, with the statistics taken along each row.
#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "passes/fusion/arithmetic.hpp"
#include "passes/fusion/epilogue.hpp"
#include "passes/fusion/patterns.hpp"

namespace hilo::passes::fusion {
namespace {

// What `access` is the mean of.
std::optional<ArrayAccess> averaged(ArrayAccess access) {
  double scale = take_scale(access);
  std::optional<ArrayAccess> summed = reduced(access, OpKind::add, 0);
  if (!summed) return std::nullopt;
  scale *= static_cast<double>(size_of(summed->axes[1]));
  constexpr double rounding_of_reciprocal = 2e-7;
  return std::abs(scale - 1) < rounding_of_reciprocal ? summed : std::nullopt;
}

bool is_mean_of(const ArrayAccess& mean, const ArrayAccess& x) {
  const std::optional<ArrayAccess> summed = averaged(mean);
  return summed && reads_same(*summed, x);
}

// What `access` is the square of.
std::optional<ArrayAccess> squared(const ArrayAccess& access) {
  if (const auto factors = operands_of(access, OpKind::multiply); !factors.empty())
    return reads_same(factors[0], factors[1]) ? std::optional(factors[0]) : std::nullopt;
  if (const auto power = operands_of(access, OpKind::power); !power.empty())
    return constant_at(power[1]) == 2 ? std::optional(power[0]) : std::nullopt;
  const std::vector<ArrayAccess> base = operands_of(access, OpKind::chlo_square);
  return base.empty() ? std::nullopt : std::optional(base[0]);
}

std::optional<ArrayAccess> mean_squared(const ArrayAccess& access) {
  const std::optional<ArrayAccess> squares = averaged(access);
  return squares ? squared(*squares) : std::nullopt;
}

// The x, if `access` is x less its mean.
std::optional<ArrayAccess> centered(const ArrayAccess& access) {
  const std::vector<ArrayAccess> terms = operands_of(access, OpKind::subtract);
  return !terms.empty() && is_mean_of(terms[1], terms[0]) ? std::optional(terms[0]) : std::nullopt;
}

// Moves `access` back past a commuting op with a constant, and gives the constant.
std::optional<double> take_constant(ArrayAccess& access, OpKind kind) {
  const std::vector<ArrayAccess> operands = operands_of(access, kind);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (const std::optional<double> constant = constant_at(operands[i])) {
      access = operands[1 - i];
      return constant;
    }
  }
  return std::nullopt;
}

// The x, if `access` is its mean square less its squared mean, which may be kept from going negative.
std::optional<ArrayAccess> one_pass_variance_of(ArrayAccess access) {
  if (take_constant(access, OpKind::maximum).value_or(0) != 0) return std::nullopt;
  const std::vector<ArrayAccess> terms = operands_of(access, OpKind::subtract);
  if (terms.empty()) return std::nullopt;
  const std::optional<ArrayAccess> x = mean_squared(terms[0]);
  const std::optional<ArrayAccess> mean = squared(terms[1]);
  return x && mean && is_mean_of(*mean, *x) ? x : std::nullopt;
}

// The v, if the factor is 1 / sqrt(v).
std::optional<ArrayAccess> radicand_of(const Factor& factor) {
  const auto root = operands_of(factor.access, factor.is_divisor ? OpKind::sqrt : OpKind::rsqrt);
  if (!root.empty()) return root[0];
  const std::vector<ArrayAccess> power = operands_of(factor.access, OpKind::power);
  const bool is_root = !power.empty() && constant_at(power[1]) == (factor.is_divisor ? 0.5 : -0.5);
  return is_root ? std::optional(power[0]) : std::nullopt;
}

struct Norm {
  ArrayAccess x;
  bool is_centered;
  double epsilon;

  /// Whether `access` is what gets divided.
  bool is_numerator(const ArrayAccess& access) const {
    const std::optional<ArrayAccess> source = is_centered ? centered(access) : access;
    return source && reads_same(*source, x);
  }
};

std::optional<Norm> norm_under_root(ArrayAccess radicand) {
  const double epsilon = take_constant(radicand, OpKind::add).value_or(0);
  if (!std::isfinite(epsilon) || epsilon < 0) return std::nullopt;
  if (const std::optional<ArrayAccess> x = one_pass_variance_of(radicand)) return Norm{*x, true, epsilon};
  const std::optional<ArrayAccess> deviations = mean_squared(radicand);
  if (!deviations) return std::nullopt;
  const std::optional<ArrayAccess> x = centered(*deviations);
  return Norm{x.value_or(*deviations), x.has_value(), epsilon};
}

// The two terms, if `x` is a sum that the kernel can make.
std::vector<ArrayAccess> addends_of(const ArrayAccess& x) {
  std::vector<ArrayAccess> addends;
  if (!is_dense(x) || x.array->produced_by(OpKind::add) == nullptr) return addends;
  for (const std::size_t i : {0, 1}) {
    const std::optional<ArrayAccess> addend = covering(x.operand(i));
    if (!addend || !is_dense(*addend)) return {};
    addends.push_back(*addend);
  }
  return addends;
}

// `x` is covering. `factors` are those of `last` that differ by column.
void emit_norm(Rewriter& rewriter, const ir::Op& last, const Norm& norm, const ArrayAccess& x,
               const Epilogue& factors) {
  const auto inputs_with = [&](std::vector<ArrayAccess> inputs) {
    for (const ColumnOperand& factor : factors.scale) inputs.push_back(factor.access);
    return inputs;
  };
  if (!is_self_contained(last, inputs_with({x}))) return;
  const Epilogue affine = with_affine(rewriter, factors);

  // A sum that others use too is a second result, so the call must stand where the sum did.
  std::vector<ArrayAccess> addends = rewriter.is_fixed(x.array) ? std::vector<ArrayAccess>() : addends_of(x);
  const bool is_sum_shared = !addends.empty() && !is_self_contained(last, inputs_with(addends));
  const bool gives_sum = is_sum_shared && x.array->region() == last.parent() &&
                         are_fixed(rewriter, affine.scale) && are_fixed(rewriter, affine.shift);
  if (addends.empty() || (is_sum_shared && !gives_sum)) addends = {x};

  std::vector<Dims> dims{{size_of(x.axes[0]), size_of(x.axes[1])}};
  const Scope scope = rewriter.before(gives_sum ? x.array : affine.result.array);
  Call call{norm.is_centered ? fused::layer_norm_target : fused::rms_norm_target,
            joined(dims[0], "x"),
            {gathered(addends[0])}};
  call.set("columns", dims[0][1]);
  call.set_real("epsilon", norm.epsilon);
  if (addends.size() == 2) call.add_optional("residual", gathered(addends[1]));
  call.add_optional("gamma", product_of(rewriter, affine.scale));
  call.add_optional("beta", sum_of(rewriter, affine.shift));
  if (gives_sum) dims.push_back(dims_of(x.array->type()));
  const Terms results = rewriter.add(std::move(call), dims);
  rewriter.replace(affine.result.array, scattered(results[0], affine.result));
  if (gives_sum) rewriter.replace(x.array, results[1]);
}

void fuse_along(Rewriter& rewriter, const ir::Op& op, const Dims& columns) {
  const ArrayAccess result =
      whole(op.result(), {transforms::other_axes(Term(op.result()).rank(), columns), columns});
  if (!suits_row_kernels(size_of(result.axes[0]), size_of(result.axes[1]), 32)) return;
  for (const Factor& root : factors_of(result)) {
    const std::optional<ArrayAccess> radicand = radicand_of(root);
    const std::optional<Norm> norm = radicand ? norm_under_root(*radicand) : std::nullopt;
    const std::optional<ArrayAccess> x = norm ? covering(norm->x) : std::nullopt;
    // Along any other axis, the transposes would cost more than the kernel saves.
    if (!x || (x->axes[1].back().stride != 1 && !is_dense(result))) continue;

    std::vector<Factor> rest =
        factors_of(result, [&](const ArrayAccess& each) { return norm->is_numerator(each); });
    const auto take = [&](const std::function<bool(const Factor&)>& is_wanted) {
      const auto found = std::ranges::find_if(rest, is_wanted);
      if (found == rest.end()) return false;
      rest.erase(found);
      return true;
    };
    if (!take([&](const Factor& each) { return !each.is_divisor && norm->is_numerator(each.access); }) ||
        !take([&](const Factor& each) {
          return each.is_divisor == root.is_divisor && each.access == root.access;
        })) {
      continue;
    }
    Epilogue factors{result};
    for (const Factor& factor : rest) {
      if (const auto gamma = by_column(factor.access)) factors.scale.push_back({*gamma, factor.is_divisor});
    }
    if (factors.scale.size() == rest.size()) return emit_norm(rewriter, op, *norm, *x, factors);
  }
}

// The dimensions along which the first root among the factors stays the same.
Dims normalized_dimensions(const ir::Op& op) {
  for (const Factor& factor : factors_of(whole(op.result()))) {
    const std::optional<ArrayAccess> radicand = radicand_of(factor);
    if (!radicand) continue;
    Dims dimensions = transforms::range(0, std::ssize(radicand->axes));
    std::erase_if(dimensions, [&](Index i) { return !is_broadcast(radicand->axes[i]); });
    if (size_of(axis_over(op.result(), dimensions)) > 1) return dimensions;
  }
  return {};
}

}  // namespace

void fuse_norms(Rewriter& rewriter) {
  rewriter.for_each({OpKind::multiply, OpKind::divide}, [&](const ir::Op& op) {
    if (op.result()->type().element_count() >= least_elements)
      fuse_along(rewriter, op, normalized_dimensions(op));
  });
}

}  // namespace hilo::passes::fusion
