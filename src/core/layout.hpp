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

/// A tensor of the same type whose bytes are those of `row_major` arranged in `layout`.
Tensor to_layout(const Tensor& row_major, const Layout& layout);

/// The inverse of `to_layout`.
Tensor from_layout(const Tensor& arranged, const Layout& layout);

}  // namespace hilo
