// Bytes as hex digits, at the speed that the weights of a model need.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace hilo::ir {

/// In capitals.
void append_hex(std::string& out, std::span<const std::byte> bytes);

/// Writes a byte for each pair of digits, and says whether all were hex digits.
bool decode_hex(std::string_view digits, std::byte* bytes);

}  // namespace hilo::ir
