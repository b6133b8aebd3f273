// What IREE's compiled module, the .vmfb, says of itself.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace hilo::formats {

struct VmFunction {
  std::string name;
  /// Such as "iree.abi.declaration", which has the types.
  std::map<std::string, std::string, std::less<>> reflection;
};

struct VmModule {
  struct Dependency {
    std::string name;
    std::uint32_t least_version;
  };

  std::uint32_t bytecode_major;
  std::uint32_t bytecode_minor;
  /// The modules that it cannot do without.
  std::vector<Dependency> dependencies;
  /// Those that a caller may call: initialisers are left out.
  std::vector<VmFunction> functions;
};

bool looks_like_vmfb(std::span<const std::byte> file);

/// Reads only the tables, and throws `corrupt_data` if those are damaged.
VmModule read_vmfb(const SharedBytes& file);

/// As `read_vmfb`, and also throws for a file that is cut short or has a changed byte, if it has checksums.
/// Those of iree-compile do by default.
void verify_vmfb(const SharedBytes& file);

}  // namespace hilo::formats
