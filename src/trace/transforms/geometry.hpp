// The attributes of products, gathers, scatters and windows as plain structs, and those ops on terms.
#pragma once

#include <optional>

#include "trace/transforms/term.hpp"

namespace hilo::transforms {

struct DotAxes {
  Dims lhs_contracting;
  Dims rhs_contracting;
  Dims lhs_batching = {};
  Dims rhs_batching = {};

  static DotAxes of(const Attribute& numbers);
  Dims lhs_free(Index rank) const { return other_axes(rank, concatenated(lhs_contracting, lhs_batching)); }
  Dims rhs_free(Index rank) const { return other_axes(rank, concatenated(rhs_contracting, rhs_batching)); }
};

/// `attributes` gives the precision; its dimension numbers are replaced.
Term dot(Term lhs, Term rhs, const DotAxes& axes, const ir::ElementType& result,
         ir::Dictionary attributes = {});

/// What a gather reads, or a scatter writes. "The windows" are the gather's result or the scatter's updates.
struct Indexing {
  Dims window_axes;     ///< Of the windows.
  Dims collapsed_axes;  ///< Of the operand, as are the next two.
  Dims indexed_axes;
  Dims operand_batching;
  Dims indices_batching;
  Index index_vector_axis;
  Dims slice_sizes;
  bool is_sorted = false;
  bool is_unique = false;

  /// Of a gather or a scatter.
  static Indexing of(const ir::Op& op);
};

Term gather(Term x, Term indices, const Indexing& indexing);
Terms scatter(const Terms& inputs, Term indices, const Terms& updates, const Indexing& indexing,
              std::unique_ptr<ir::Region> combiner);
Term scatter_add(Term x, Term indices, Term updates, const Indexing& indexing);
Term scatter_set(Term x, Term indices, Term updates, const Indexing& indexing);
/// The indices that a gather really reads: it moves each window inside its operand.
Term clamped(Term indices, const Dims& operand_dims, const Indexing& indexing);
/// A gather that gives zeros for the windows that a scatter would drop.
Term gather_or_zero(Term x, Term indices, const Indexing& indexing);
/// `indices` has the shape of `x` but along `axis`.
Term take_along(Term x, Term indices, Index axis);

/// By axis of a reduce_window or a select_and_scatter, or by spatial axis of a convolution.
struct Window {
  Dims sizes;
  Dims strides;
  Dims base_dilations;
  Dims dilations;
  Dims low;
  Dims high;

  static Window of(const ir::Op& op);
  /// The window that takes the result of this one back to an operand of these sizes.
  Window transposed(const Dims& operand_sizes, const Dims& result_sizes) const;
  /// `x` with the padding and the base dilation applied, which this window then loses.
  Term take_padding(Term x, Term value);
  Attribute padding() const;
  /// Those of a reduce_window.
  ir::Dictionary attributes() const;
};

/// The extent of `size` elements that stand `step` apart.
constexpr Index dilated(Index size, Index step) { return size == 0 ? 0 : (size - 1) * step + 1; }

struct Convolution {
  /// For a kernel, `batch` is the output feature axis and `feature` the input feature axis.
  struct Axes {
    Index batch;
    Index feature;
    Dims spatial;
  };

  Axes input;
  Axes kernel;
  Axes output;
  Window window;
  Index feature_groups;
  Index batch_groups;
  Attribute precision;

  /// A reversed window is left out: see `simplified`.
  static Convolution of(const ir::Op& op);
  Term operator()(Term lhs, Term rhs, const ir::ElementType& result) const;
};

/// The binary op that a region applies to its two arguments, if it does nothing else.
std::optional<OpKind> combiner_of(const ir::Region& region);
/// Whether the region of a scatter just returns the update.
bool overwrites(const ir::Region& region);

}  // namespace hilo::transforms
