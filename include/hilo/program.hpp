#pragma once

#include <cstddef>
#include <filesystem>
#include <hilo/api.hpp>
#include <hilo/signature.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

namespace detail {
struct ProgramState;
}

enum class ProgramFormat { text, bytecode, bundle };

HILO_API std::string_view to_string(ProgramFormat format) noexcept;

/// An executable that came inside a bundle.
struct Precompiled {
  std::string function;
  Signature signature;
  /// The engine that compiled it, such as "pjrt:cpu", and a digest of that engine's build.
  std::string engine;
  std::string engine_build;
  /// What it needs of the processor, such as "x86_64" and "avx2".
  std::vector<std::string> features;
  std::size_t byte_size = 0;
};

/// A StableHLO module. Immutable, cheap to copy, and tied to no device.
class HILO_API Program {
 public:
  /// Reads StableHLO text or bytecode, or a `.hilo` bundle, told apart by content. A bundle holds machine
  /// code: load only those that you would run as programs.
  static Program load(const std::filesystem::path& path);
  /// As `load`, from a copy of `bytes`. Errors call the program `name`.
  static Program from_bytes(std::span<const std::byte> bytes, std::string name = "program");
  static Program from_text(std::string_view text, std::string name = "program");

  Program(const Program&) = default;
  Program& operator=(const Program&) = default;

  const std::string& name() const noexcept;
  ProgramFormat format() const noexcept;
  /// Empty unless the program came from a bundle.
  std::vector<Precompiled> precompiled() const;

 private:
  friend struct detail::Access;
  explicit Program(std::shared_ptr<const detail::ProgramState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::ProgramState> state_;
};

}  // namespace hilo
