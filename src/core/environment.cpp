#include "core/environment.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "core/immortal.hpp"

namespace hilo {
namespace {

std::recursive_mutex& override_mutex() {
  static Immortal<std::recursive_mutex> mutex;
  return *mutex;
}

// Every environment that was ever shown is kept, once, since a caller of getenv may still point into it.
char** kept_forever(std::vector<std::string> entries) {
  static Immortal<std::map<std::vector<std::string>, std::vector<char*>>> kept;
  const auto [place, is_new] = kept->try_emplace(std::move(entries));
  if (is_new) place->second = c_string_array(const_cast<std::vector<std::string>&>(place->first));
  return place->second.data();
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<std::string> environment_with(const Variables& overrides) {
  const std::lock_guard lock(override_mutex());
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!overrides.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : overrides) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> c_string_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

EnvironmentOverride::EnvironmentOverride(const Variables& overrides)
    : lock_(override_mutex()),
      original_(environ),
      replacement_(overrides.empty() ? original_ : kept_forever(environment_with(overrides))) {
  __atomic_store_n(&environ, replacement_, __ATOMIC_RELEASE);
}

EnvironmentOverride::~EnvironmentOverride() {
  // If something called setenv meanwhile, the environment is now its copy, and stays so.
  __atomic_compare_exchange_n(&environ, &replacement_, original_, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

}  // namespace hilo
