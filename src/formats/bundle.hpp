// The .hilo bundle: a program, its compiled code, or both. docs/bundles.md specifies the format.
#pragma once

#include <functional>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace hilo::formats {

struct BundledExecutable {
  Precompiled description;
  std::string fingerprint;
  SharedBytes code;
};

struct Bundle {
  /// The file that was compiled, as it was. Empty in the cache's entries.
  SharedBytes program = {};
  /// What the executables were compiled with. Only `xla`, `argument_layouts` and `portable` are stored.
  CompileOptions options = {};
  std::vector<BundledExecutable> executables = {};
};

/// Also true for a bundle whose first bytes are damaged, so that it is reported as one.
bool looks_like_bundle(std::span<const std::byte> file);

/// Checks every byte of the file. The result shares its memory.
Bundle read_bundle(const SharedBytes& file);

/// Hands the file to `write` piece by piece.
void write_bundle(const Bundle& bundle, const std::function<void(std::span<const std::byte>)>& write);

}  // namespace hilo::formats
