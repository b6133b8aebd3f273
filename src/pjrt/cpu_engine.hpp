#pragma once

#include <memory>

#include "engine/engine.hpp"
#include "pjrt/client.hpp"

namespace hilo::pjrt {

/// The engine for a plugin whose platform is the host's CPU. It reads the options "devices" and "threads",
/// and hands the others to the plugin.
std::unique_ptr<engine::Engine> make_cpu_engine(ClientConfig config);

/// Whether `make_cpu_engine` keeps this option from the plugin.
bool is_cpu_engine_option(std::string_view name);

}  // namespace hilo::pjrt
