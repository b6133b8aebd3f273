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

/// Throws `corrupt_data` for a file that is cut short or whose tables are damaged, and for a changed byte if
/// the file has checksums, as those of iree-compile do by default. The code inside is not verified.
VmModule read_vmfb(const SharedBytes& file);

}  // namespace hilo::formats
