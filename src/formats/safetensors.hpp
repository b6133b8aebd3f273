// The safetensors format: a length, a JSON header, and the elements of each array.
#pragma once

#include <cstdint>
#include <hilo/io.hpp>
#include <map>
#include <string>
#include <vector>

#include "formats/byte_source.hpp"

namespace hilo {

struct SafetensorsEntry {
  std::string name;
  std::string dtype;  ///< As the file spells it, so that a type that Hilo lacks fails only its own array.
  Dims dims;
  std::uint64_t offset = 0;  ///< From the start of the file.
  std::uint64_t size = 0;

  Type type() const;
  Tensor read(const ByteSource& source) const;
};

struct SafetensorsIndex {
  std::vector<SafetensorsEntry> entries;
  std::map<std::string, std::string> metadata;
};

/// Judges by a file's first ten bytes.
bool looks_like_safetensors(std::string_view start);

/// Reads the header, and checks that its entries cover the rest of the file exactly.
SafetensorsIndex index_safetensors(const ByteSource& source);

void write_safetensors(AtomicFile& file, std::span<const NamedTensor> arrays);

}  // namespace hilo
