// The process's environment variables.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace hilo {

using Variables = std::map<std::string, std::string>;

/// Empty if the variable is unset or blank.
std::optional<std::string> environment_variable(const char* name);

/// The environment as "NAME=value" entries, with `overrides` laid over it.
std::vector<std::string> environment_with(const Variables& overrides);

/// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> c_string_array(std::vector<std::string>& strings);

/// Shows other values to a library that takes a setting only from the environment. Unlike setenv it frees
/// nothing that another thread may be reading. One exists at a time; a second waits.
class EnvironmentOverride {
 public:
  explicit EnvironmentOverride(const Variables& overrides);
  EnvironmentOverride(const EnvironmentOverride&) = delete;
  EnvironmentOverride& operator=(const EnvironmentOverride&) = delete;
  ~EnvironmentOverride();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  char** original_;
  char** replacement_;
};

}  // namespace hilo
