#include "core/layout.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace hilo {
namespace {

// One axis of a copy: how many steps, and how many bytes the source moves at each.
struct Step {
  std::size_t count;
  std::size_t stride;
};

// Writes the destination in order. `steps` runs from its fastest axis to its slowest.
template <std::size_t Width>
void gather(std::span<const Step> steps, const std::byte* source, std::byte*& destination) {
  const Step outer = steps.back();
  for (std::size_t i = 0; i < outer.count; ++i, source += outer.stride) {
    if (steps.size() > 1) {
      gather<Width>(steps.first(steps.size() - 1), source, destination);
    } else {
      std::memcpy(destination, source, Width);
      destination += Width;
    }
  }
}

Tensor rearranged(const Tensor& source, const Layout& from, const Layout& to) {
  const Type& type = source.type();
  if (type.element_count() <= 1) return source.clone();

  const std::size_t width = byte_width(type.dtype());
  std::vector<Step> by_axis(type.rank());
  std::size_t stride = width;
  for (const std::int64_t axis : from) {
    by_axis[axis] = {static_cast<std::size_t>(type.dims()[axis]), stride};
    stride *= by_axis[axis].count;
  }
  std::vector<Step> steps;
  steps.reserve(to.size());
  for (const std::int64_t axis : to) steps.push_back(by_axis[axis]);

  Tensor result = Tensor::uninitialized(type);
  std::byte* destination = result.mutable_bytes().data();
  const auto copy = width == 1   ? gather<1>
                    : width == 2 ? gather<2>
                    : width == 4 ? gather<4>
                    : width == 8 ? gather<8>
                                 : gather<16>;
  copy(steps, source.bytes().data(), destination);
  return result;
}

}  // namespace

Layout row_major_layout(std::size_t rank) {
  Layout layout(rank);
  std::iota(layout.rbegin(), layout.rend(), 0);
  return layout;
}

bool is_layout_of_rank(const Layout& layout, std::size_t rank) {
  return std::ranges::is_permutation(layout, row_major_layout(rank));
}

bool is_row_major(const Type& type, const Layout& layout) {
  Layout long_axes = layout;
  std::erase_if(long_axes, [&](std::int64_t axis) { return type.dims()[axis] == 1; });
  return type.element_count() == 0 || std::ranges::is_sorted(long_axes, std::greater());
}

Tensor to_layout(const Tensor& row_major, const Layout& layout) {
  return rearranged(row_major, row_major_layout(layout.size()), layout);
}

Tensor from_layout(const Tensor& arranged, const Layout& layout) {
  return rearranged(arranged, layout, row_major_layout(layout.size()));
}

}  // namespace hilo
