// Index notation for matching: which element of an array is read at each point of a space of indices.
//
// Reshapes, transposes, broadcasts and slices only change strides here, so a pattern that is written in terms
// of accesses matches however a program lays its arrays out.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "trace/transforms/term.hpp"

namespace hilo::passes::fusion {

using ir::Attribute;
using ir::OpKind;
using transforms::Index;
using transforms::Scope;
using transforms::Term;
using transforms::Terms;

struct Run {
  Index size;
  Index stride;
  bool operator==(const Run&) const = default;
};

/// The digits of one index, outermost first. None has size 1, and no two could be merged, so equal axes
/// compare equal.
using Axis = std::vector<Run>;

Index size_of(const Axis& axis);
/// Whether every index reads the same element.
bool is_broadcast(const Axis& axis);
Axis broadcast_axis(Index size);
/// These dimensions of a row-major array, as one axis.
Axis axis_over(const ir::Value* array, const Dims& dimensions);

/// Strides and the offset count elements of the array, which is row-major and not empty.
struct ArrayAccess {
  ir::Value* array;
  std::vector<Axis> axes;
  Index offset = 0;

  bool operator==(const ArrayAccess&) const = default;
  /// At index 0 of `axis`, which goes.
  ArrayAccess without(std::size_t axis) const;
  /// The same place in an operand of the elementwise op that gives the array.
  ArrayAccess operand(std::size_t index) const;
};

/// Each group of the array's dimensions becomes an axis.
ArrayAccess whole(ir::Value* array, const std::vector<Dims>& groups);
/// Each dimension becomes an axis.
ArrayAccess whole(ir::Value* array);

/// Moves an access to `other`, where dimension i of its array steps along dimension `dimensions[i]`, or along
/// none if that is negative. Empty if strides cannot express the outcome.
std::optional<ArrayAccess> carried(const ArrayAccess& access, ir::Value* other, const Dims& dimensions);

/// Whether the op only moves, repeats or drops elements of one array, in a way that strides can express.
bool is_layout(const ir::Op& op);
/// The same elements, in the array that they come from before all layout ops.
ArrayAccess peeled(const ArrayAccess& access);
/// Of the steps that `peeled` takes, the last that is acceptable.
std::optional<ArrayAccess> peeled_to(const ArrayAccess& access,
                                     const std::function<bool(const ArrayAccess&)>& is_acceptable);
inline bool reads_same(const ArrayAccess& a, const ArrayAccess& b) { return peeled(a) == peeled(b); }
/// The number in every element, if it is plainly a constant.
std::optional<double> constant_at(const ArrayAccess& access);

/// The op that alone uses a value, once and in the same region; else null.
ir::Op* only_user(const ir::Value* value);
/// The same elements in the result of the array's only user, if that is a reshape or a transpose.
std::optional<ArrayAccess> after_layout(const ArrayAccess& access);

/// The furthest step of `peeled` that reads all of its array, so that `gathered` can take it.
std::optional<ArrayAccess> covering(const ArrayAccess& access);
/// Whether the access reads all of its array in order, once.
bool is_dense(const ArrayAccess& access);
bool repeats_elements(const ArrayAccess& access);

/// Adds the ops that set out what a covering access reads, with a dimension for each axis.
Term gathered(const ArrayAccess& access);
/// The reverse, for an access that reads each element once: gives `dense` the layout of the array.
Term scattered(Term dense, const ArrayAccess& access);

/// Adds a binary elementwise op on two accesses of the same space, without expanding what both repeat.
std::optional<ArrayAccess> combined(OpKind kind, const ArrayAccess& a, const ArrayAccess& b);

/// Splits the first axis of each access into the same axes of one run each. False if there is no such split.
bool split_alike(const std::vector<ArrayAccess*>& accesses);

}  // namespace hilo::passes::fusion
