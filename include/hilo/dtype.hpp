#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <hilo/api.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace hilo {

/// An element type. On the host, booleans and types narrower than a byte take one byte each, with the value
/// in the low bits, as in NumPy.
enum class DType : std::uint8_t {
  boolean,
  i2,
  i4,
  i8,
  i16,
  i32,
  i64,
  u2,
  u4,
  u8,
  u16,
  u32,
  u64,
  f4e2m1fn,
  f8e3m4,
  f8e4m3,
  f8e4m3fn,
  f8e4m3fnuz,
  f8e4m3b11fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0fnu,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  token,  ///< Orders side effects, and holds no data.
};

enum class DTypeKind { boolean, signed_integer, unsigned_integer, floating, complex, token };

/// Every element type that holds data.
HILO_API std::span<const DType> all_dtypes() noexcept;

HILO_API DTypeKind kind_of(DType dtype);
/// The bits that hold an element's value: 1 for a boolean, 4 for i4.
HILO_API int bit_width(DType dtype);
/// The bytes that an element takes on the host.
HILO_API std::size_t byte_width(DType dtype);

/// MLIR's spelling: "i1", "ui8", "f8E4M3FN", "complex<f32>".
HILO_API std::string_view to_string(DType dtype);
/// Accepts MLIR's spelling and the enumerator's name ("u8", "c64"), in either case, and "bool" and "siN".
HILO_API std::optional<DType> parse_dtype(std::string_view name);

/// The C++ types that are element types. The others are reached through `Tensor::cast` or as bytes.
template <class T>
concept Element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> || std::is_same_v<T, double> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  constexpr std::size_t size = sizeof(T);
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return size == 4 ? DType::f32 : DType::f64;
  } else if constexpr (std::is_signed_v<T>) {
    return size == 1 ? DType::i8 : size == 2 ? DType::i16 : size == 4 ? DType::i32 : DType::i64;
  } else if constexpr (std::is_unsigned_v<T>) {
    return size == 1 ? DType::u8 : size == 2 ? DType::u16 : size == 4 ? DType::u32 : DType::u64;
  } else {
    return size == 8 ? DType::c64 : DType::c128;
  }
}

}  // namespace hilo
