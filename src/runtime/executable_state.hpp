#pragma once

#include <hilo/executable.hpp>
#include <hilo/program.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/compile_cache.hpp"
#include "runtime/device_state.hpp"

namespace hilo::detail {

/// One compiled function at static shapes, and how the caller's values map to the engine's.
struct Variant {
  CompiledFunction compiled;
  /// The caller's view.
  Signature signature;
  /// For each of the engine's arguments, the caller's that fills it. A token has none.
  std::vector<std::optional<std::size_t>> argument_sources;
  /// For each of the caller's results, the engine's.
  std::vector<std::size_t> result_sources;
};

struct ExecutableState {
  std::shared_ptr<DeviceState> device;
  Program program;
  CompileOptions options;
  Variant variant;
};

}  // namespace hilo::detail
