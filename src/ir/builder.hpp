// Adding, copying and inlining ops.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "ir/module.hpp"
#include "ir/op.hpp"

namespace hilo::ir {

/// What stands for each value in a copy. A value that was never set stands for itself.
class ValueMap {
 public:
  void set(const Value* original, Value* copy) { copies_[original] = copy; }
  /// Throws `invalid_argument` if the counts differ.
  void set(std::span<Value* const> originals, std::span<Value* const> copies);
  bool contains(const Value* original) const { return copies_.contains(original); }
  Value* operator[](Value* original) const;
  Values operator[](std::span<Value* const> originals) const;

 private:
  std::unordered_map<const Value*, Value*> copies_;
};

/// Inserts ops at one place, in the order of the calls.
class Builder {
 public:
  static Builder at_end(Region& region) { return {region, nullptr, {}}; }
  static Builder at_start(Region& region) { return {region, region.first(), {}}; }
  /// These two take the op's location.
  static Builder before(Op& op) { return {*op.parent(), &op, op.location}; }
  static Builder after(Op& op) { return {*op.parent(), op.next(), op.location}; }

  Region& region() const noexcept { return *region_; }

  /// Adds an op exactly as given: nothing is checked.
  Op& create(OpKind kind, Values operands, const Types& result_types, Dictionary attributes = {},
             Regions regions = {});
  /// Adds an op whose result types follow from the rest. If it is wrong, this throws and adds nothing.
  Op& infer(OpKind kind, Values operands, Dictionary attributes = {}, Regions regions = {});
  /// `infer` for an op with one result.
  Value* add(OpKind kind, Values operands, Dictionary attributes = {});
  /// Adds and checks an op that declares its one result type, as reshape, convert and iota do.
  Value* add(OpKind kind, const Type& result_type, Values operands, Dictionary attributes = {});
  Value* constant(Elements elements);
  Op& call(const Function& callee, Values operands);
  Op& insert(std::unique_ptr<Op> op) { return region_->insert(before_, std::move(op)); }

  /// Adds a deep copy with operands taken through `map`, which learns the copy's results.
  Op& clone(const Op& op, ValueMap& map);
  /// Adds copies of a region's ops but its terminator, and gives what it returns for these arguments.
  Values inline_region(const Region& source, std::span<Value* const> arguments, ValueMap& map);
  Values inline_region(const Region& source, std::span<Value* const> arguments);

  /// Given to the ops that are made here. Copies keep their own.
  Location location;

 private:
  Builder(Region& region, Op* before, Location start)
      : location(std::move(start)), region_(&region), before_(before) {}

  Region* region_;
  Op* before_;
};

/// Appends copies of the arguments and ops of `source` to `target`.
void clone_into(const Region& source, Region& target, ValueMap& map);
std::unique_ptr<Region> clone(const Region& source, ValueMap& map);

/// Replaces a call or a composite by a copy of the body of `callee`.
void inline_call(Op& call, const Function& callee);

/// Erases the pure ops whose results nothing uses, at any depth. Calls, and ops that hold any, stay.
void erase_dead_ops(Region& region);
/// Erases the private functions that no public function reaches.
void erase_dead_functions(Module& module);

}  // namespace hilo::ir
