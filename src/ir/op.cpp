#include "ir/op.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "ir/op_table.hpp"

namespace hilo::ir {
namespace {

void check_index(const Op& op, std::size_t index, std::size_t count, std::string_view noun) {
  if (index >= count) fail(ErrorCode::invalid_argument, "{} has no {} {}", describe(op), noun, index);
}

}  // namespace

Value::~Value() {
  for (const Use& use : uses_) use.op->operands_[use.operand_index] = nullptr;
}

Op* Value::produced_by(OpKind kind) const noexcept {
  return producer_ != nullptr && producer_->is(kind) ? producer_ : nullptr;
}

const Elements* Value::constant() const {
  if (produced_by(OpKind::constant) == nullptr) return nullptr;
  const Attribute& value = producer_->attribute("value");
  return value.is(AttributeKind::dense) ? &value.as_dense() : nullptr;
}

Region* Value::region() const noexcept {
  return producer_ != nullptr ? producer_->parent() : static_cast<const Argument*>(this)->owner_;
}

void Value::replace_uses_with(Value* other) {
  while (other != this && !uses_.empty()) uses_.back().op->set_operand(uses_.back().operand_index, other);
}

Types types_of(std::span<Value* const> values) {
  Types types;
  types.reserve(values.size());
  for (const Value* value : values) {
    if (value == nullptr) fail(ErrorCode::invalid_argument, "a value is missing");
    types.push_back(value->type());
  }
  return types;
}

std::unique_ptr<Op> Op::create(OpKind kind, Values operands, const Types& result_types, Dictionary attributes,
                               Regions regions) {
  std::unique_ptr<Op> op(new Op(kind));
  op->set_operands(std::move(operands));
  for (const Type& type : result_types) op->add_result(type);
  op->attributes = std::move(attributes);
  for (auto& region : regions) op->add_region(std::move(region));
  return op;
}

std::unique_ptr<Op> Op::create(std::string_view name, Values operands, const Types& result_types,
                               Dictionary attributes, Regions regions) {
  auto op =
      create(find_op(name), std::move(operands), result_types, std::move(attributes), std::move(regions));
  if (op->is(OpKind::unknown)) op->unknown_name_ = name;
  return op;
}

Op::~Op() {
  for (std::size_t i = 0; i < operands_.size(); ++i) unlink(i);
  for (const Value* value : results_) delete value;
}

std::string_view Op::name() const { return is(OpKind::unknown) ? unknown_name_ : op_info(kind_).name; }

void Op::link(std::size_t index) {
  if (operands_[index] == nullptr) return;
  Value* value =
      std::exchange(operands_[index], nullptr);  // It stays null if there is no memory for the use.
  value->uses_.push_back({this, index});
  use_slots_[index] = value->uses_.size() - 1;
  operands_[index] = value;
}

void Op::unlink(std::size_t index) noexcept {
  Value* value = std::exchange(operands_[index], nullptr);
  if (value == nullptr) return;
  const Use moved = value->uses_.back();
  value->uses_[use_slots_[index]] = moved;
  moved.op->use_slots_[moved.operand_index] = use_slots_[index];
  value->uses_.pop_back();
}

Value* Op::operand(std::size_t index) const {
  check_index(*this, index, operands_.size(), "operand");
  return operands_[index];
}

void Op::set_operand(std::size_t index, Value* value) {
  check_index(*this, index, operands_.size(), "operand");
  unlink(index);
  operands_[index] = value;
  link(index);
}

void Op::set_operands(Values operands) {
  for (std::size_t i = 0; i < operands_.size(); ++i) unlink(i);
  use_slots_.resize(operands.size());
  operands_ = std::move(operands);
  std::size_t linked = 0;
  try {
    for (; linked < operands_.size(); ++linked) link(linked);
  } catch (...) {
    std::ranges::fill(std::span(operands_).subspan(linked), nullptr);
    throw;
  }
}

Value* Op::result(std::size_t index) const {
  check_index(*this, index, results_.size(), "result");
  return results_[index];
}

Value* Op::add_result(const Type& type) {
  std::unique_ptr<Value> value(new Value(type, this, results_.size()));
  results_.push_back(value.get());
  return value.release();
}

Region& Op::region(std::size_t index) const {
  check_index(*this, index, regions_.size(), "region");
  return *regions_[index];
}

Region& Op::add_region(std::unique_ptr<Region> region) {
  Region& added = *regions_.emplace_back(region ? std::move(region) : std::make_unique<Region>());
  added.parent_ = this;
  return added;
}

Regions Op::take_regions() {
  for (const auto& region : regions_) region->parent_ = nullptr;
  return std::exchange(regions_, {});
}

std::unique_ptr<Op> Op::detach() {
  if (parent_ == nullptr) fail(ErrorCode::invalid_argument, "{} is in no region", describe(*this));
  (previous_ != nullptr ? previous_->next_ : parent_->first_) = next_;
  (next_ != nullptr ? next_->previous_ : parent_->last_) = previous_;
  --parent_->size_;
  parent_ = nullptr;
  previous_ = next_ = nullptr;
  return std::unique_ptr<Op>(this);
}

void Op::replace_with(const Values& values) {
  if (values.size() != results_.size()) {
    fail(ErrorCode::invalid_argument, "{} has {}, and cannot be replaced by {}", describe(*this),
         counted(results_.size(), "result"), counted(values.size(), "value"));
  }
  for (std::size_t i = 0; i < values.size(); ++i) results_[i]->replace_uses_with(values[i]);
  erase();
}

Region::Region(const Types& argument_types) {
  try {
    for (const Type& type : argument_types) add_argument(type);
  } catch (...) {  // The destructor will not run.
    for (const Value* value : arguments_) delete static_cast<const Argument*>(value);
    throw;
  }
}

Region::~Region() {
  while (last_ != nullptr) delete std::exchange(last_, last_->previous_);
  for (const Value* value : arguments_) delete static_cast<const Argument*>(value);
}

Argument* Region::argument(std::size_t index) const {
  if (index >= arguments_.size()) fail(ErrorCode::invalid_argument, "a region has no argument {}", index);
  return static_cast<Argument*>(arguments_[index]);
}

Argument* Region::add_argument(const Type& type) {
  std::unique_ptr<Argument> added(new Argument(type, this, arguments_.size()));
  arguments_.push_back(added.get());
  return added.release();
}

void Region::erase_arguments(const std::function<bool(const Argument&)>& doomed) {
  Values kept;
  Values erased;
  for (Value* value : arguments_) (doomed(*static_cast<Argument*>(value)) ? erased : kept).push_back(value);
  arguments_ = std::move(kept);
  for (const Value* value : erased) delete static_cast<const Argument*>(value);
  for (std::size_t i = 0; i < arguments_.size(); ++i) arguments_[i]->index_ = i;
}

Op& Region::terminator() const {
  if (last_ == nullptr) fail(ErrorCode::invalid_argument, "a region is empty");
  return *last_;
}

Op& Region::insert(Op* before, std::unique_ptr<Op> op) {
  if (before != nullptr && before->parent_ != this) {
    fail(ErrorCode::invalid_argument, "cannot insert before an op of another region");
  }
  Op* added = op.release();
  added->parent_ = this;
  added->next_ = before;
  added->previous_ = std::exchange(before != nullptr ? before->previous_ : last_, added);
  (added->previous_ != nullptr ? added->previous_->next_ : first_) = added;
  ++size_;
  return *added;
}

void walk(const Region& region, const std::function<void(Op&)>& visit) {
  for (Op& op : region) {
    for (const auto& inner : op.regions()) walk(*inner, visit);
    visit(op);
  }
}

std::string describe(const Op& op) {
  std::string text = op.is(OpKind::unknown) ? in_quotes(op.name()) : std::string(op.name());
  if (op.position.line != 0)
    text += formatted(" at line {}, column {}", op.position.line, op.position.column);
  if (op.location) text += formatted(" ({})", op.location);
  return text;
}

}  // namespace hilo::ir
