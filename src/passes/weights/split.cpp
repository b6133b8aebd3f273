#include "passes/weights/split.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "ir/builder.hpp"
#include "passes/weights/worth.hpp"

namespace hilo::passes {
namespace {

/// The layer that a slice takes whole from an argument, if that is what it does.
std::optional<std::int32_t> layer_taken_by(const ir::Op& op) {
  if (!op.is(ir::OpKind::slice) || op.operand(0)->producer() != nullptr) return std::nullopt;
  Dims layer = dims_of(op.operand(0)->type());
  if (layer.size() < 2 || !std::in_range<std::int32_t>(std::exchange(layer.front(), 1)) ||
      layer != dims_of(op.result()->type())) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(op.attribute("start_indices").as_integers().front());
}

void pass_layers_as_arguments(ir::Region& body, std::vector<std::int32_t>& layers) {
  const ir::Type index = ir::Type::tensor(DType::i32);
  for (ir::Op& op : body) {
    const auto layer = layer_taken_by(op);
    if (!layer) continue;
    layers.push_back(*layer);
    ir::Builder builder = ir::Builder::before(op);
    const Dims sizes = dims_of(op.result()->type());
    ir::Values operands{op.operand(0), body.add_argument(index)};
    operands.resize(1 + sizes.size(), builder.constant(ir::Elements::filled(index, 0)));
    op.replace_with({builder.add(ir::OpKind::dynamic_slice, operands,
                                 {{"slice_sizes", ir::Attribute::integers(sizes)}})});
  }
}

/// Finds the ops whose results are stored, and makes a step that ends in each.
class Splitter {
 public:
  Splitter(ir::Module& module, const WeightRules& rules, bool may_widen)
      : module_(module),
        main_(module.function("main").body),
        fixed_(module, rules),
        worth_(fixed_, may_widen) {
    for (const ir::Value* argument : main_.arguments()) numbers_[argument] = argument->index();
    for (const ir::Op* op : fixed_.ops()) positions_.emplace(op, positions_.size());
  }

  WeightSplit split() && {
    find_what_main_takes();
    find_shared_work();
    WeightSplit split;
    for (const ir::Op* op : fixed_.ops()) {
      if (ends_.contains(op)) split.steps.push_back(step_ending_in(*op));
    }
    split.arguments = rewrite_main();
    return split;
  }

 private:
  // Backwards, so that all that an op's users need of it is known.
  void find_what_main_takes() {
    for (const ir::Op* op : std::views::reverse(fixed_.ops())) {
      Need need = Need::none;
      for (const ir::Value* result : op->results()) need = std::max(need, needs_[result]);
      const bool is_fixed = fixed_.is_fixed(*op);
      if (is_fixed && need == Need::none) continue;
      if (is_fixed && worth_.is_worth_storing(*op, need)) {
        taken_.insert(op);
        continue;
      }
      const bool has_own_turn = is_control_flow(*op) && !is_fixed;  // What its regions use has been seen.
      for (const ir::Value* input :
           has_own_turn ? ir::Values(op->operands().begin(), op->operands().end()) : inputs_of(*op)) {
        needs_[input] = std::max(needs_[input], need_of_inputs(*op, need));
      }
    }
  }

  // Steps repeat the cheap work that they have in common. Costly work gets a step of its own.
  void find_shared_work() {
    std::unordered_map<const ir::Op*, const ir::Op*> only_end;  // Null for an op that serves several.
    for (const ir::Op* op : std::views::reverse(fixed_.ops())) {
      const auto served = only_end.find(op);
      const bool is_shared = served != only_end.end() && served->second == nullptr;
      if (taken_.contains(op) || (is_shared && worth_.is_worth_sharing(*op))) {
        ends_.insert(op);
      } else if (served == only_end.end()) {
        continue;
      }
      const ir::Op* end = ends_.contains(op) ? op : served->second;
      for (const ir::Value* input : inputs_of(*op)) {
        used_by_steps_.insert(input);
        const auto [entry, is_new] = only_end.try_emplace(input->producer(), end);
        if (!is_new && entry->second != end) entry->second = nullptr;
      }
    }
  }

  bool is_taken(const ir::Value* value) {
    return taken_.contains(value->producer()) && needs_[value] != Need::none;
  }

  WeightSplit::Step step_ending_in(const ir::Op& end) {
    std::map<std::size_t, const ir::Op*> ops{{positions_.at(&end), &end}};
    for (std::vector pending{&end}; !pending.empty();) {
      const ir::Values inputs = inputs_of(*pending.back());
      pending.pop_back();
      for (const ir::Value* input : inputs) {
        const ir::Op* producer = input->producer();
        if (!numbers_.contains(input) && ops.emplace(positions_.at(producer), producer).second)
          pending.push_back(producer);
      }
    }

    WeightSplit::Step step;
    ir::Region& body = step.module.add_function("main").body;
    ir::Builder builder = ir::Builder::at_end(body);
    ir::ValueMap copies;
    for (const auto& [position, op] : ops) {
      for (const ir::Value* input : inputs_of(*op)) {
        if (copies.contains(input)) continue;
        copies.set(input, body.add_argument(input->type()));
        step.inputs.push_back(numbers_.at(input));
      }
      builder.clone(*op, copies);
    }
    ir::Values results;
    for (ir::Value* result : end.results()) {
      if (!is_taken(result) && !used_by_steps_.contains(result)) continue;
      numbers_.emplace(result, numbers_.size());
      results.push_back(copies[result]);
    }
    builder.create(ir::OpKind::func_return, std::move(results), {});
    pass_layers_as_arguments(body, step.layers);
    complete(step.module);
    return step;
  }

  // Adds the functions that the step names, and removes what would tell equal steps apart.
  void complete(ir::Module& step) const {
    ir::walk(step, [&](ir::Op& op) {
      op.location = {};
      for (const auto& region : op.regions()) clear_argument_locations(*region);
      ir::for_each_symbol(op, [&](const std::string& symbol) {
        if (step.find_function(symbol) != nullptr) return;
        ir::Function& copy = step.add_copy(module_.function(symbol), symbol);
        copy.location = {};
        clear_argument_locations(copy.body);
      });
    });
  }

  static void clear_argument_locations(const ir::Region& region) {
    for (std::size_t i = 0; i < region.arguments().size(); ++i) region.argument(i)->location = {};
  }

  std::vector<std::size_t> rewrite_main() {
    std::vector<std::size_t> numbers;
    std::vector<bool> is_weight;
    for (ir::Value* argument : main_.arguments()) {
      numbers.push_back(argument->index());
      is_weight.push_back(fixed_.is_fixed(argument));
      if (is_weight.back()) main_.argument(argument->index())->attributes = {};  // It is never donated.
    }
    for (const ir::Op* op : fixed_.ops()) {
      for (ir::Value* result : op->results()) {
        if (!is_taken(result)) continue;
        numbers.push_back(numbers_.at(result));
        is_weight.push_back(true);
        result->replace_uses_with(main_.add_argument(result->type()));
      }
    }

    const auto is_unused = [](const ir::Value* value) { return value->uses().empty(); };
    for (ir::Op* op : std::views::reverse(fixed_.ops())) {
      if (fixed_.is_fixed(*op) && std::ranges::all_of(op->results(), is_unused)) op->erase();
    }
    const auto goes = [&](const ir::Value& argument) {
      return is_weight[argument.index()] && is_unused(&argument);
    };
    std::vector<std::size_t> kept;
    for (const ir::Value* argument : main_.arguments()) {
      if (!goes(*argument)) kept.push_back(numbers[argument->index()]);
    }
    main_.erase_arguments(goes);
    ir::erase_dead_functions(module_);
    return kept;
  }

  ir::Module& module_;
  ir::Region& main_;
  FixedValues fixed_;
  Worth worth_;
  std::unordered_map<const ir::Op*, std::size_t> positions_;
  std::unordered_map<const ir::Value*, Need> needs_;
  /// The ops whose results `main` takes, and those with the ones that steps share.
  std::unordered_set<const ir::Op*> taken_;
  std::unordered_set<const ir::Op*> ends_;
  std::unordered_set<const ir::Value*> used_by_steps_;
  std::unordered_map<const ir::Value*, std::size_t> numbers_;
};

}  // namespace

WeightSplit split_weight_work(ir::Module& module, const WeightRules& rules, bool may_widen) {
  ir::erase_dead_ops(module.function("main").body);
  return Splitter(module, rules, may_widen).split();
}

}  // namespace hilo::passes
