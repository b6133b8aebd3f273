#pragma once

#include <filesystem>

#include "core/files.hpp"

namespace hilo {

/// A library opened at run time, with its symbols kept local. It is never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::filesystem::path& path);

  /// Null if the library lacks it.
  void* symbol(const char* name) const noexcept;
  /// The file that was loaded, even if its name has since been given to another.
  const Descriptor& file() const noexcept { return file_; }

 private:
  Descriptor file_;
  void* handle_;
};

}  // namespace hilo
