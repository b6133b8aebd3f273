// Reading parts of a file straight into their final place.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/files.hpp"

namespace hilo {

/// Bytes that any thread can read at any offset. A file is not mapped, since one that shrank would then end
/// the process with a signal.
class ByteSource {
 public:
  /// A pipe is read to its end at once.
  explicit ByteSource(const std::filesystem::path& path);
  explicit ByteSource(SharedBytes bytes) : memory_(std::move(bytes)), size_(memory_.size()) {}

  std::uint64_t size() const noexcept { return size_; }
  /// Throws `corrupt_data` if the range is not inside.
  void read(std::uint64_t offset, std::span<std::byte> destination) const;
  /// Up to `length` bytes; fewer at the end.
  std::string peek(std::uint64_t offset, std::size_t length) const;

 private:
  Descriptor file_;
  SharedBytes memory_;
  std::uint64_t size_ = 0;
};

/// The unsigned number in up to eight bytes, lowest first, and its inverse.
std::uint64_t from_little_endian(std::string_view bytes);
std::string to_little_endian(std::uint64_t value, std::size_t width);

}  // namespace hilo
