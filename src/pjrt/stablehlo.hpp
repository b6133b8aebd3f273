// What a plugin takes of StableHLO.
#pragma once

#include <string_view>

#include "engine/engine.hpp"
#include "pjrt/client.hpp"

namespace hilo::pjrt {

/// The module as text for the release of StableHLO that the plugin reads, with its host calls lowered.
SharedBytes text_for(const Client& client, const ir::Module& module, const CompileOptions& options);

/// Such a text again, with `passes::add_workspace` applied.
SharedBytes with_workspace(const Client& client, std::string_view text, std::size_t scratch_bytes,
                           std::size_t generosity);

/// Whether XLA's compiler knows the target, or a handler is registered for it.
bool has_custom_call(const Client& client, std::string_view target);

}  // namespace hilo::pjrt
