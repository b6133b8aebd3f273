// Moving an array between row-major order and another order of its axes.
#pragma once

#include <hilo/options.hpp>
#include <hilo/tensor.hpp>

namespace hilo {

Layout row_major_layout(std::size_t rank);

/// Whether `layout` names each axis of an array of this rank once.
bool is_layout_of_rank(const Layout& layout, std::size_t rank);

/// Whether `layout` puts the elements of `type` where row-major order does.
bool is_row_major(const Type& type, const Layout& layout);

/// How many elements apart the neighbours along each axis lie in `layout`.
Dims strides_of(const Type& type, const Layout& layout);

/// A row-major copy of elements that lie `strides` elements apart, which may be zero or negative.
Tensor from_strides(const Type& type, const std::byte* first, std::span<const std::int64_t> strides);

/// A tensor of the same type whose bytes are those of `row_major` arranged in `layout`.
Tensor to_layout(const Tensor& row_major, const Layout& layout);

/// The inverse of `to_layout`.
Tensor from_layout(const Tensor& arranged, const Layout& layout);

}  // namespace hilo
