#pragma once

#include <filesystem>
#include <mutex>
#include <string>

#include "core/shared_library.hpp"
#include "pjrt/api.hpp"

namespace hilo::pjrt {

/// A loaded and initialised PJRT library. There is one for each file, and it lives as long as the process.
class Plugin {
 public:
  static const Plugin& load(const std::filesystem::path& path);

  const Api& api() const noexcept { return api_; }
  const std::filesystem::path& path() const noexcept { return path_; }
  /// A digest of the library. Nothing in the API tells one build from another.
  const std::string& build() const;

 private:
  explicit Plugin(const std::filesystem::path& path);

  std::filesystem::path path_;
  SharedLibrary library_;
  Api api_;
  mutable std::mutex build_mutex_;
  mutable std::string build_;
};

}  // namespace hilo::pjrt
