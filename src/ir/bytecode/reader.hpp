// Reading MLIR bytecode: StableHLO's portable artifacts of every release, and plain bytecode.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/bytes.hpp"
#include "ir/module.hpp"
#include "ir/version.hpp"

namespace hilo::ir {

/// Whether `bytes` starts as MLIR bytecode does.
bool is_bytecode(std::span<const std::byte> bytes);

/// The StableHLO release that a portable artifact was written for. Empty for anything else; never throws.
std::optional<Version> bytecode_version(std::span<const std::byte> bytes);

/// Reads a module, upgrades it to `current_version` and verifies it. Large constants share `bytes`.
///
/// The code is `unsupported` for what may be valid but is beyond this reader, such as an op of a newer
/// release: an engine may still take those bytes. It is `corrupt_data` for truncated or garbled bytes, and
/// `invalid_argument` for a program that fails verification or passes a limit. Neither may reach an engine.
Module read_bytecode(const SharedBytes& bytes);

}  // namespace hilo::ir
