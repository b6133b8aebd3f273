// The way in to the PJRT engine. This header needs nothing of PJRT's.
#pragma once

#include <filesystem>
#include <hilo/options.hpp>
#include <memory>

#include "engine/engine.hpp"

namespace hilo::pjrt {

/// Opens XLA's CPU plugin. An option that it would silently ignore is refused.
std::unique_ptr<engine::Engine> open_cpu(const std::filesystem::path& plugin, const Options& options);

/// Opens any plugin, and asks it what its platform is.
std::unique_ptr<engine::Engine> open(const std::filesystem::path& plugin, const Options& options);

}  // namespace hilo::pjrt
