// What iree-compile is told: Hilo's flags for a target, with the user's over them.
#pragma once

#include <hilo/options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "passes/iree/adapt.hpp"

namespace hilo::iree {

using Backend = passes::IreeTarget::Backend;
using Flags = std::vector<std::string>;

/// What code is generated for.
struct CodeTarget {
  /// This machine's processor.
  static CodeTarget host();
  /// From "NAME[:ARCH]", where NAME is aarch64, riscv64, wasm32, metal, vulkan, cuda or hip.
  static CodeTarget named(std::string_view text);

  Backend backend;
  /// For the CPU, as LLVM spells it; empty for this machine's.
  std::string triple = {};
  /// LLVM's name for the processor, or IREE's for the GPU; empty for the baseline.
  std::string model = {};
};

struct Recipe {
  /// Where the user's flags name another target than `wanted`, theirs counts.
  Recipe(const CodeTarget& wanted, const IreeOptions& options);

  passes::IreeTarget target;
  Flags flags;
  /// Hilo's flags that only make the code faster. Some programs compile only without them.
  Flags tuning;
  /// Whether the code may be linked as a library of this system, which can then call its libm.
  bool may_use_system_library = false;

  /// Whether the flags write files, or read some that a cache knows nothing of.
  bool uses_files() const;
};

}  // namespace hilo::iree
