// Compiled code takes a boolean's byte to be 0 or 1, and computes nonsense from any other.
#pragma once

#include <cstddef>
#include <span>

namespace hilo {

inline bool are_plain_booleans(std::span<const std::byte> values) noexcept {
  std::byte all_bits{0};
  for (const std::byte value : values) all_bits |= value;
  return all_bits <= std::byte{1};
}

inline void make_plain_booleans(std::span<std::byte> values) noexcept {
  for (std::byte& value : values) value = static_cast<std::byte>(value != std::byte{0});
}

}  // namespace hilo
