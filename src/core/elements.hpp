// Reading and writing single elements of any type, at any alignment.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <hilo/tensor.hpp>
#include <string>

namespace hilo {

/// Holds every value of every integer element type.
__extension__ using WideInteger = __int128;

/// How the elements of one type lie in host memory. A type narrower than a byte is read from the low bits,
/// and written with the high bits clear. A boolean is true if any bit is set.
class ElementCodec {
 public:
  explicit ElementCodec(DType dtype);

  /// Booleans count as integers from 0 to 1.
  bool is_integer() const noexcept { return kind_ != DTypeKind::floating && kind_ != DTypeKind::complex; }
  bool is_complex() const noexcept { return kind_ == DTypeKind::complex; }
  /// The type of each half of a complex number; for the other types, the type itself.
  DType part() const noexcept { return part_; }
  WideInteger lowest() const noexcept;
  WideInteger highest() const noexcept;

  /// For integer types only.
  WideInteger integer(const std::byte* array, std::size_t index) const;
  /// For floating-point and complex types only.
  std::complex<double> number(const std::byte* array, std::size_t index) const;

  /// For any type, by the rules of `Tensor::cast`.
  void store(std::byte* array, std::size_t index, WideInteger value) const;
  void store(std::byte* array, std::size_t index, std::complex<double> value) const;

 private:
  std::uint64_t load_part(const std::byte* array, std::size_t index) const;
  void store_part(std::byte* array, std::size_t index, std::uint64_t bits) const;

  DTypeKind kind_;
  DType part_;
  int part_bits_;
};

/// Gives booleans and types narrower than a byte the one form that `ElementCodec` writes.
void clear_spare_bits(Tensor& tensor);

/// One element, as `to_string(tensor)` shows it.
std::string element_text(const Tensor& tensor, std::size_t index);
/// Such as "at [1, 0], got 2, expected 3", for tensors of one type.
std::string describe_element(const Tensor& actual, const Tensor& expected, std::size_t index);

}  // namespace hilo
