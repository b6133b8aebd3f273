// StableHLO's releases, and rewriting a program for an older one.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace hilo::ir {

class Module;

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;
  auto operator<=>(const Version&) const = default;
};

/// The release whose form the IR has.
inline constexpr Version current_version{1, 22, 0};
/// Older releases spell many attributes differently.
inline constexpr Version oldest_target_version{0, 19, 0};

/// Reads "1.13.3".
std::optional<Version> parse_version(std::string_view text);
std::string to_string(const Version& version);

/// Whether `adapt_to_version` would change the module. It throws what that would.
bool needs_rewriting(const Module& module, Version target);

/// Rewrites what `target` lacks into what it has. Throws `unsupported`, naming the op and both versions, for
/// what cannot be expressed there.
void adapt_to_version(Module& module, Version target);

}  // namespace hilo::ir
