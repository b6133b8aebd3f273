// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <functional>
#include <hilo/tensor.hpp>
#include <optional>
#include <string>

namespace hilo {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads one array from the start of a stream. `wanted` is as in `ArrayFile`.
class NpyReader {
 public:
  /// Fills its argument with the stream's next bytes, or throws.
  using Read = std::function<void(std::span<std::byte>)>;

  /// Reads the header, and checks it against the `size` of the whole stream.
  NpyReader(Read read, std::uint64_t size, std::optional<DType> wanted);

  const Type& type() const noexcept { return type_; }
  Tensor read_elements() &&;

 private:
  Read read_;
  Type type_ = Type::token();
  bool is_big_endian_ = false;
  bool is_column_major_ = false;
};

/// What comes before the elements of a row-major array. Its length is a multiple of 64.
std::string npy_header(const Type& type);

}  // namespace hilo
