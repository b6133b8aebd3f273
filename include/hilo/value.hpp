#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hilo/api.hpp>
#include <hilo/type.hpp>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

namespace hilo {

class Buffer;
class Indices;
class Operand;
class Tensor;

namespace detail {
struct OperandAccess;
struct ValueState;
}  // namespace detail

/// The place in the user's source that errors name. C++ callers leave it to the default argument.
struct Site {
  /// Not owned.
  std::string_view file = {};
  std::uint32_t line = 0;

  static constexpr Site here(std::source_location caller = std::source_location::current()) noexcept {
    return {caller.file_name(), caller.line()};
  }
};

/// An array inside a program that is being built: it has a type, but no contents. Cheap to copy. It can be
/// used only in the trace, and the loop body or branch, in which it was made; elsewhere an operation throws.
class HILO_API Value {
 public:
  /// An empty Value, to be assigned later.
  Value() = default;

  bool empty() const noexcept { return state_ == nullptr; }

  /// These stay known after the trace ends. They throw for an empty Value.
  const Type& type() const;
  DType dtype() const { return type().dtype(); }
  Dims dims() const;
  std::size_t rank() const { return type().rank(); }
  /// A negative axis counts from the end, here and in every operation.
  std::int64_t dim(std::int64_t axis, Site site = Site::here()) const;
  /// The number of elements.
  std::int64_t size() const { return static_cast<std::int64_t>(type().element_count()); }

  /// NumPy's indexing. See `Index`.
  Value operator[](const Indices& indices) const;

  // Each operator is the function of NumPy's name for it: `/` is `divide` and `%` is `remainder`.
  friend HILO_API Value operator+(const Operand& a, const Operand& b);
  friend HILO_API Value operator-(const Operand& a, const Operand& b);
  friend HILO_API Value operator*(const Operand& a, const Operand& b);
  friend HILO_API Value operator/(const Operand& a, const Operand& b);
  friend HILO_API Value operator%(const Operand& a, const Operand& b);
  friend HILO_API Value operator&(const Operand& a, const Operand& b);
  friend HILO_API Value operator|(const Operand& a, const Operand& b);
  friend HILO_API Value operator^(const Operand& a, const Operand& b);
  friend HILO_API Value operator<<(const Operand& a, const Operand& b);
  friend HILO_API Value operator>>(const Operand& a, const Operand& b);
  friend HILO_API Value operator==(const Operand& a, const Operand& b);
  friend HILO_API Value operator!=(const Operand& a, const Operand& b);
  friend HILO_API Value operator<(const Operand& a, const Operand& b);
  friend HILO_API Value operator<=(const Operand& a, const Operand& b);
  friend HILO_API Value operator>(const Operand& a, const Operand& b);
  friend HILO_API Value operator>=(const Operand& a, const Operand& b);
  friend HILO_API Value operator&&(const Operand& a, const Operand& b);
  friend HILO_API Value operator||(const Operand& a, const Operand& b);
  friend HILO_API Value operator-(const Operand& x);
  friend HILO_API Value operator~(const Operand& x);
  friend HILO_API Value operator!(const Operand& x);

  /// `a += b` is `a = a + b`: other copies of `a` do not change.
  Value& operator+=(const Operand& other);
  Value& operator-=(const Operand& other);
  Value& operator*=(const Operand& other);
  Value& operator/=(const Operand& other);

 private:
  friend struct detail::Access;
  friend class Operand;
  explicit Value(std::shared_ptr<const detail::ValueState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::ValueState> state_;
};

using Values = std::vector<Value>;

/// A function over a list of arrays: the form in which nested arguments reach the library.
using FlatFunction = std::function<Values(const Values&)>;

/// Such as "Value(2x3xf32)".
HILO_API std::ostream& operator<<(std::ostream& out, const Value& value);

/// What an operation takes for an array: a Value, a number, or a Tensor or Buffer, which becomes a constant.
/// It converts implicitly, and notes where the call is.
///
/// A number takes the element type of the arrays beside it, with all its digits. If they cannot hold its kind
/// (a fraction beside integers), or there are none, it counts as a scalar of its own C++ type.
class HILO_API Operand {
 public:
  Operand(const Value& value, Site site = Site::here()) noexcept : array_(value.state_), site_(site) {}
  Operand(const Tensor& tensor, Site site = Site::here());
  Operand(const Buffer& buffer, Site site = Site::here());
  template <Element T>
  Operand(T number, Site site = Site::here()) noexcept : Operand(dtype_of<T>(), &number, site) {}

  Site site() const noexcept { return site_; }
  /// This operand, as if it were written at `site`.
  Operand at(Site site) const noexcept;

  bool is_number() const noexcept { return kind_ == Kind::number; }
  /// For a number, that of a scalar of its C++ type.
  Type type() const;

 private:
  friend struct detail::OperandAccess;
  enum class Kind : std::uint8_t { value, captured, number };
  Operand(DType dtype, const void* number, Site site) noexcept;

  Kind kind_ = Kind::value;
  DType number_type_ = DType::boolean;
  std::array<std::byte, 16> number_ = {};
  std::shared_ptr<const void> array_;
  Site site_;
};

/// A list of operands: `{a, b, 0}`, or a vector.
class HILO_API Operands {
 public:
  Operands(Site site = Site::here()) noexcept : site_(site) {}
  Operands(std::initializer_list<Operand> operands);
  Operands(std::vector<Operand> operands, Site site = Site::here());
  Operands(const Values& values, Site site = Site::here());

  Site site() const noexcept { return site_; }
  std::size_t size() const noexcept { return items_.size(); }
  bool empty() const noexcept { return items_.empty(); }
  const Operand& operator[](std::size_t index) const { return items_.at(index); }
  auto begin() const noexcept { return items_.begin(); }
  auto end() const noexcept { return items_.end(); }

 private:
  std::vector<Operand> items_;
  Site site_;
};

/// The axes that an operation works along: `1`, `{0, -1}` or a Dims. The default, `{}`, is all of them; an
/// empty Dims is none.
class Axes {
 public:
  Axes() = default;
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Axes(T axis) : listed_(Dims{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : listed_(Dims(axes)) {}
  Axes(Dims axes) : listed_(std::move(axes)) {}

  /// Empty for all axes.
  const std::optional<Dims>& listed() const noexcept { return listed_; }

 private:
  std::optional<Dims> listed_;
};

/// The element type of an operation between arrays of these two. docs/operations.md has the table.
HILO_API DType promote_types(DType a, DType b);

}  // namespace hilo
