#include "ir/builder.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/fail.hpp"
#include "ir/op_table.hpp"
#include "ir/verifier.hpp"

namespace hilo::ir {

void ValueMap::set(std::span<Value* const> originals, std::span<Value* const> copies) {
  if (originals.size() != copies.size()) {
    fail(ErrorCode::invalid_argument, "{} cannot stand for {}", counted(copies.size(), "value"),
         originals.size());
  }
  for (std::size_t i = 0; i < originals.size(); ++i) set(originals[i], copies[i]);
}

Value* ValueMap::operator[](Value* original) const {
  const auto found = copies_.find(original);
  return found == copies_.end() ? original : found->second;
}

Values ValueMap::operator[](std::span<Value* const> originals) const {
  Values copies(originals.begin(), originals.end());
  for (Value*& value : copies) value = (*this)[value];
  return copies;
}

Op& Builder::create(OpKind kind, Values operands, const Types& result_types, Dictionary attributes,
                    Regions regions) {
  Op& op =
      insert(Op::create(kind, std::move(operands), result_types, std::move(attributes), std::move(regions)));
  op.location = location;
  return op;
}

Op& Builder::infer(OpKind kind, Values operands, Dictionary attributes, Regions regions) {
  auto op = Op::create(kind, std::move(operands), {}, std::move(attributes), std::move(regions));
  op->location = location;
  for (const Type& type : infer_result_types(*op)) op->add_result(type);
  return insert(std::move(op));
}

Value* Builder::add(OpKind kind, Values operands, Dictionary attributes) {
  return infer(kind, std::move(operands), std::move(attributes)).result();
}

Value* Builder::add(OpKind kind, const Type& result_type, Values operands, Dictionary attributes) {
  auto op = Op::create(kind, std::move(operands), {result_type}, std::move(attributes));
  op->location = location;
  verify(*op);
  return insert(std::move(op)).result();
}

Value* Builder::constant(Elements elements) {
  const Type type = elements.type();
  return create(OpKind::constant, {}, {type}, {{"value", Attribute::dense(std::move(elements))}}).result();
}

Op& Builder::call(const Function& callee, Values operands) {
  return create(OpKind::func_call, std::move(operands), callee.result_types(),
                {{"callee", Attribute::symbol(callee.name())}});
}

Op& Builder::clone(const Op& op, ValueMap& map) {
  auto copy = op.is(OpKind::unknown) ? Op::create(op.name(), map[op.operands()], {}, op.attributes)
                                     : Op::create(op.kind(), map[op.operands()], {}, op.attributes);
  copy->location = op.location;
  copy->position = op.position;
  for (const auto& inner : op.regions()) clone_into(*inner, copy->add_region(), map);
  for (const Value* result : op.results()) map.set(result, copy->add_result(result->type()));
  return insert(std::move(copy));
}

Values Builder::inline_region(const Region& source, std::span<Value* const> arguments, ValueMap& map) {
  map.set(source.arguments(), arguments);
  const Op& terminator = source.terminator();
  for (const Op* op = source.first(); op != &terminator; op = op->next()) clone(*op, map);
  return map[terminator.operands()];
}

Values Builder::inline_region(const Region& source, std::span<Value* const> arguments) {
  ValueMap map;
  return inline_region(source, arguments, map);
}

void clone_into(const Region& source, Region& target, ValueMap& map) {
  for (std::size_t i = 0; i < source.arguments().size(); ++i) {
    const Argument* original = source.argument(i);
    Argument* copy = target.add_argument(original->type());
    copy->location = original->location;
    copy->attributes = original->attributes;
    map.set(original, copy);
  }
  Builder builder = Builder::at_end(target);
  for (const Op& op : source) builder.clone(op, map);
}

std::unique_ptr<Region> clone(const Region& source, ValueMap& map) {
  auto copy = std::make_unique<Region>();
  clone_into(source, *copy, map);
  return copy;
}

void inline_call(Op& call, const Function& callee) {
  call.replace_with(Builder::before(call).inline_region(callee.body, call.operands()));
}

void erase_dead_ops(Region& region) {
  // Backwards, so that an op's users have gone before it is looked at.
  for (Op* previous = region.last(); previous != nullptr;) {
    Op& op = *std::exchange(previous, previous->previous());
    const bool is_unused =
        std::ranges::all_of(op.results(), [](Value* value) { return value->uses().empty(); });
    if (is_unused && !op_info(op.kind()).has(OpInfo::terminator) && is_pure(op)) {
      op.erase();
    } else {
      for (const auto& inner : op.regions()) erase_dead_ops(*inner);
    }
  }
}

void erase_dead_functions(Module& module) {
  std::unordered_set<const Function*> reached;
  std::vector<const Region*> pending{&module.globals()};
  const auto reach = [&](const Function* function) {
    if (function != nullptr && reached.insert(function).second) pending.push_back(&function->body);
  };
  for (const Function* function : module.functions()) {
    if (function->is_public()) reach(function);
  }
  while (!pending.empty()) {
    const Region* body = pending.back();
    pending.pop_back();
    walk(*body, [&](const Op& op) {
      for_each_symbol(op, [&](const std::string& name) { reach(module.find_function(name)); });
    });
  }
  module.erase_functions([&](const Function& function) { return !reached.contains(&function); });
}

}  // namespace hilo::ir
