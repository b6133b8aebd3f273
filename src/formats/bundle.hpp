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

/// What fills one of the engine's arguments.
struct ArgumentSource {
  enum class Kind { caller, token, platform_index };

  Kind kind;
  /// The position among the caller's arguments, or the index to pass.
  std::size_t number = 0;
};

/// How the caller's values map to the engine's.
struct Wiring {
  std::vector<ArgumentSource> arguments;
  /// For each of the caller's results, the position of the engine's.
  std::vector<std::size_t> results;
};

struct BundledExecutable {
  /// Its signature is the caller's, at static shapes.
  Precompiled description;
  Wiring wiring;
  std::string fingerprint;
  SharedBytes code;
};

struct Bundle {
  /// The file that was compiled, as it was. Empty in the cache's entries.
  SharedBytes program = {};
  /// What the executables were compiled with. Shapes, isolation, the time limit and caching are not stored.
  CompileOptions options = {};
  /// That of `options.function`, whose shapes may be symbolic.
  Signature signature = {};
  std::vector<BundledExecutable> executables = {};
};

/// Also true for a bundle whose first bytes are damaged, so that it is reported as one.
bool looks_like_bundle(std::span<const std::byte> file);

/// Checks every byte of the file. The result shares its memory.
Bundle read_bundle(const SharedBytes& file);

/// Hands the file to `write` piece by piece.
void write_bundle(const Bundle& bundle, const std::function<void(std::span<const std::byte>)>& write);

}  // namespace hilo::formats
