#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hilo::iree {

/// The release of IREE whose compiler and runtime Hilo drives.
std::string_view pinned_release();

/// Where the two wheels' files are.
struct Installation {
  /// Such as ".../iree/_runtime_libs/_runtime.abi3.so".
  std::filesystem::path runtime;
  /// Empty if there is only a runtime, which does for bundles and .vmfb files.
  std::filesystem::path compiler;

  /// The runtime's version and revision. Throws `unsupported` for another release than the pinned one.
  std::string build() const;
};

}  // namespace hilo::iree
