// iree-compile, in a child process: it crashes on some valid programs.
#pragma once

#include <chrono>
#include <filesystem>

#include "core/bytes.hpp"
#include "iree/flags.hpp"

namespace hilo::iree {

class Compiler {
 public:
  /// `installed` is the engine's own iree-compile, or empty. The options may name another.
  Compiler(const std::filesystem::path& installed, const CodeTarget& target, const CompileOptions& options);

  const Recipe& recipe() const noexcept { return recipe_; }
  /// All that shapes the code, besides the source and the installed release.
  std::string settings() const;

  /// A .vmfb, from StableHLO text or bytecode.
  SharedBytes compile(const SharedBytes& source) const;

 private:
  std::filesystem::path program_;
  bool is_installed_one_;
  Recipe recipe_;
  std::chrono::milliseconds time_limit_;
};

}  // namespace hilo::iree
