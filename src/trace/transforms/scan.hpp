// The counted loop, as the transformations see it. It exists only while they run: `raise_loop` makes one of a
// `stablehlo.while`, and `lower_scans` turns it back.
#pragma once

#include "trace/transforms/term.hpp"

namespace hilo::transforms {

/// The operands are the first carries, then the arrays that are read a slice a step. The body takes the
/// position along those arrays, the carries and the slices; it returns the next carries, then slices to be
/// stacked. The results are the last carries, then the stacks.
struct Scan {
  Index length;
  Index carries;
  bool is_reversed = false;

  static bool is(const ir::Op& op);
  static Scan of(const ir::Op& op);

  ir::Type position_type() const;
  /// The types of the body's arguments.
  ir::Types body_types(const Terms& operands) const;
  Terms add(const Terms& operands, std::unique_ptr<ir::Region> body) const;
  Terms add(const Terms& operands, const Body& body) const;
};

/// Drops the state that a while loop never changes, and makes it a scan if its count is a constant. Gives
/// what stands for its results, which must have no uses yet. The loop is the last op of the scope.
Terms raise_loop(ir::Op& loop);

/// At any depth.
void lower_scans(const ir::Region& region);

}  // namespace hilo::transforms
