#pragma once

#include <cstddef>
#include <cstdint>
#include <hilo/api.hpp>
#include <hilo/dtype.hpp>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

using Dims = std::vector<std::int64_t>;

/// An element type with dimensions. Immutable, and cheap to copy.
class HILO_API Type {
 public:
  /// Stands in `dims()` for a dimension that is named or unknown.
  static constexpr std::int64_t dynamic = -1;
  static constexpr std::size_t max_rank = 64;

  /// Throws for a negative dimension, a rank past `max_rank`, or a size that no address space holds.
  explicit Type(DType dtype, Dims dims = {});

  /// Each dimension is a number ("3"), unknown ("?"), or a name or an expression over names ("b", "2*b").
  static Type symbolic(DType dtype, const std::vector<std::string>& dims);
  static Type token() { return Type(DType::token); }
  /// Reads what `to_string` writes: "f32", "2x3xi8", "?x4xf32", "(b)x(2*t)xf32".
  static Type parse(std::string_view text);

  // Copying is cheap, and unlike moving it leaves no empty Type behind.
  Type(const Type&) = default;
  Type& operator=(const Type&) = default;

  DType dtype() const noexcept { return shape_->dtype; }
  std::span<const std::int64_t> dims() const noexcept { return shape_->dims; }
  std::size_t rank() const noexcept { return shape_->dims.size(); }
  /// The name of a named dimension; empty for the others.
  std::string_view dim_name(std::size_t axis) const;

  bool is_token() const noexcept { return dtype() == DType::token; }
  bool is_static() const noexcept { return shape_->is_static; }
  /// Throws unless the type is static.
  std::size_t element_count() const;
  /// The size on the host. Throws unless the type is static.
  std::size_t byte_size() const;

  bool operator==(const Type& other) const noexcept {
    return shape_ == other.shape_ || *shape_ == *other.shape_;
  }

 private:
  struct Shape {
    DType dtype;
    bool is_static;
    std::size_t element_count;
    Dims dims;
    std::vector<std::string> names;  // Empty unless a dimension is dynamic.
    bool operator==(const Shape&) const = default;
  };

  Type(DType dtype, Dims dims, std::vector<std::string> names);

  std::shared_ptr<const Shape> shape_;
};

HILO_API std::string to_string(const Type& type);
HILO_API std::ostream& operator<<(std::ostream& out, const Type& type);

}  // namespace hilo
