#include "passes/iree/plain_boundary.hpp"

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

ir::Type stand_in_type() { return ir::Type::tensor(DType::i32); }

ir::Value* stand_in(ir::Builder builder) {
  return builder.constant(ir::Elements::filled(stand_in_type(), 0));
}

ir::Type without_tokens(const ir::Type& type) {
  if (!type.is_tuple()) return type.is_token() ? stand_in_type() : type;
  ir::Types members;
  for (const ir::Type& member : type.members()) members.push_back(without_tokens(member));
  return ir::Type::tuple(std::move(members));
}

void retype(std::span<ir::Value* const> values) {
  for (ir::Value* value : values) value->set_type(without_tokens(value->type()));
}

void drop_tokens_from_signature(ir::Function& function) {
  ir::Values results;
  for (ir::Value* result : function.body.returned()) {
    if (!result->type().is_token()) results.push_back(result);
  }
  if (results.size() < function.body.returned().size()) function.result_attributes.clear();
  function.body.terminator().set_operands(std::move(results));
  for (ir::Value* argument : function.body.arguments()) {
    if (argument->type().is_token())
      argument->replace_uses_with(stand_in(ir::Builder::at_start(function.body)));
  }
  function.body.erase_arguments([](const ir::Argument& argument) { return argument.type().is_token(); });
}

bool is_narrow(const ir::Type& type) {
  return type.element().kind() != ir::ElementKind::boolean && type.element().bit_width() < 8;
}

ir::Type as_unsigned(const ir::Type& narrow) {
  return narrow.with_element(narrow.element().bit_width() == 2 ? DType::u2 : DType::u4);
}

}  // namespace

void replace_tokens(ir::Module& module) {
  drop_tokens_from_signature(module.function("main"));
  for (ir::Function* function : module.functions()) retype(function->body.arguments());
  ir::walk(module, [](ir::Op& op) {
    if (op.is(OpKind::after_all) || op.is(OpKind::create_token)) {
      return op.replace_with({stand_in(ir::Builder::before(op))});
    }
    retype(op.results());
    for (const auto& region : op.regions()) retype(region->arguments());
  });
}

void pass_narrow_types_as_bytes(ir::Function& function) {
  ir::Builder at_end = ir::Builder::before(function.body.terminator());
  for (std::size_t i = 0; i < function.body.returned().size(); ++i) {
    ir::Value* result = function.body.returned()[i];
    if (!is_narrow(result->type())) continue;
    result = at_end.add(OpKind::bitcast_convert, as_unsigned(result->type()), {result});
    result = at_end.add(OpKind::convert, result->type().with_element(DType::u8), {result});
    function.body.terminator().set_operand(i, result);
  }
  ir::Builder at_start = ir::Builder::at_start(function.body);
  for (ir::Value* argument : function.body.arguments()) {
    const ir::Type type = argument->type();
    if (!is_narrow(type)) continue;
    argument->set_type(type.with_element(DType::u8));
    const std::vector<ir::Use> uses(argument->uses().begin(), argument->uses().end());
    ir::Value* bits = at_start.add(OpKind::convert, as_unsigned(type), {argument});
    ir::Value* narrow = at_start.add(OpKind::bitcast_convert, type, {bits});
    for (const ir::Use& use : uses) use.op->set_operand(use.operand_index, narrow);
  }
}

}  // namespace hilo::passes
