#include "passes/fusion/unroll_layers.hpp"

#include <algorithm>

#include "ir/op_table.hpp"
#include "passes/fusion/dependence.hpp"
#include "passes/fusion/patterns.hpp"
#include "passes/fusion/scalars.hpp"

namespace hilo::passes::fusion {
namespace {

constexpr std::size_t most_layers = 256;
constexpr std::size_t most_added_ops = 100'000;

// One step of a counter: an op on it and a constant.
std::optional<double> applied(const ir::Op* op, const ir::Value* counter, double value) {
  if (op == nullptr || op->operands().size() != 2) return std::nullopt;
  const auto operand = [&](std::size_t i) {
    return op->operand(i) == counter ? value : transforms::constant_of(op->operand(i));
  };
  const std::optional<double> left = operand(0);
  const std::optional<double> right = operand(1);
  return left && right ? evaluate(*op, {*left, *right}) : std::nullopt;
}

std::optional<std::size_t> step_count(const ir::Op& loop) {
  const ir::Region& condition = loop.region(0);
  const ir::Region& body = loop.region(1);
  for (const ir::Op& op : condition) {
    if (!is_pure(op)) return std::nullopt;
  }
  for (std::size_t i = 0; i < loop.operands().size(); ++i) {
    const ir::Type& type = loop.operand(i)->type();
    if (!type.is_tensor() || type.rank() != 0 || !type.element().is_integer()) continue;
    std::optional<double> counter = transforms::constant_of(loop.operand(i));
    for (std::size_t steps = 0; counter && steps <= most_layers; ++steps) {
      const auto goes_on = applied(condition.returned()[0]->producer(), condition.argument(i), *counter);
      if (goes_on == 0) return steps;
      counter = goes_on ? applied(body.returned()[i]->producer(), body.argument(i), *counter) : std::nullopt;
    }
  }
  return std::nullopt;
}

bool is_slice_of_weight(const ir::Value* value, Dependences& dependences) {
  constexpr int most_steps = 8;
  for (int i = 0; i < most_steps && value->producer() != nullptr; ++i) {
    const ir::Op& op = *value->producer();
    if (op.is(OpKind::dynamic_slice)) return dependences.of(op.operand(0)) == Dependence::weights;
    // Weights that are stored in fewer bits are converted and scaled.
    if (!is_layout(op) && !op.is(OpKind::convert) && !op.is(OpKind::multiply)) break;
    value = op.operand(0);
  }
  return false;
}

bool multiplies_by_stacked_weights(const ir::Region& body, Dependences& dependences) {
  for (const ir::Op& op : body) {
    const bool is_product = op.is(OpKind::dot_general) || op.is(OpKind::dot) || op.is(OpKind::convolution);
    if (!is_product || !is_f32(op.result())) continue;
    for (const ir::Value* operand : op.operands()) {
      if (is_f32(operand) && operand->type().element_count() >= least_elements &&
          is_slice_of_weight(operand, dependences)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool unroll_layers(ir::Module& module, const std::vector<bool>& is_bound) {
  const ir::Region& main = module.function("main").body;
  std::vector<ir::Op*> loops;  // Inner ones first.
  Dependences dependences(main, is_bound);
  ir::walk(main, [&](ir::Op& op) {
    if (op.is(OpKind::while_) && multiplies_by_stacked_weights(op.region(1), dependences))
      loops.push_back(&op);
  });

  std::size_t added = 0;
  for (ir::Op* loop : loops) {
    const std::optional<std::size_t> steps = step_count(*loop);
    std::size_t size = 0;
    ir::walk(loop->region(1), [&](const ir::Op&) { ++size; });
    if (!steps || added + *steps * size > most_added_ops) continue;
    added += *steps * size;
    ir::Builder builder = ir::Builder::before(*loop);
    ir::Values state(loop->operands().begin(), loop->operands().end());
    for (std::size_t i = 0; i < *steps; ++i) state = builder.inline_region(loop->region(1), state);
    loop->replace_with(state);
  }
  return added > 0;
}

}  // namespace hilo::passes::fusion
