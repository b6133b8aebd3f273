// Reading and writing parts of arrays. A negative index counts from the end. A traced index that is still out
// of range reads the nearest element, and writes nothing; a number that is out of range is an error.
#pragma once

#include <concepts>
#include <cstdint>
#include <hilo/value.hpp>
#include <initializer_list>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace hilo {

/// Python's `start:stop:step`. `Slice{}` is the whole axis.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis;
inline constexpr Ellipsis ellipsis;

/// One entry between NumPy's brackets. `x[1:, ..., i, None]` is `x[{Slice{1}, ellipsis, i, newaxis}]`.
using Index = std::variant<Operand, Slice, NewAxis, Ellipsis>;

class Indices {
 public:
  template <std::convertible_to<Index> T>
  Indices(const T& index, Site site = Site::here()) : items_{Index(index)}, site_(site) {}
  Indices(std::initializer_list<Index> indices, Site site = Site::here()) : items_(indices), site_(site) {}
  Indices(std::vector<Index> indices, Site site = Site::here()) : items_(std::move(indices)), site_(site) {}

  const std::vector<Index>& items() const noexcept { return items_; }
  Site site() const noexcept { return site_; }

 private:
  std::vector<Index> items_;
  Site site_;
};

/// How an update joins the element that is there. Of several that `set` one element, any may win.
enum class Update { set, add, multiply, min, max };

/// `x`, with `values` broadcast into `x[indices]`.
HILO_API Value index_update(const Operand& x, const Indices& indices, const Operand& values,
                            Update how = Update::set);

/// A Slice of each axis. `steps` may be left out.
HILO_API Value slice(const Operand& x, const Dims& starts, const Dims& stops, const Dims& steps = {});
/// The starts are integer scalars of any types. Each is moved as little as makes the block fit, so here a
/// negative one acts as 0.
HILO_API Value dynamic_slice(const Operand& x, const Operands& starts, const Dims& sizes);
HILO_API Value dynamic_update_slice(const Operand& x, const Operand& block, const Operands& starts);

/// The axes of `indices` take the place of `axis`.
HILO_API Value take(const Operand& x, const Operand& indices, std::int64_t axis = 0);
/// `indices` has the rank of `x`, and is broadcast with it along the other axes.
HILO_API Value take_along_axis(const Operand& x, const Operand& indices, std::int64_t axis = -1);

/// The last axis of `points` holds a coordinate for each of `axes`, by default the leading ones. The result
/// has the other axes of `points`, then the other axes of `x`.
HILO_API Value gather(const Operand& x, const Operand& points, const Axes& axes = {});
/// `x`, with `values` broadcast into the elements that `gather` reads.
HILO_API Value scatter(const Operand& x, const Operand& points, const Operand& values, const Axes& axes = {},
                       Update how = Update::set);

}  // namespace hilo
