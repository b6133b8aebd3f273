#pragma once

#include <memory>

#include "engine/engine.hpp"
#include "pjrt/client.hpp"

namespace hilo::pjrt {

/// The engine for any plugin whose memory the host cannot address. Runs return as soon as they are queued.
std::unique_ptr<engine::Engine> make_accelerator_engine(std::unique_ptr<Client> client);

}  // namespace hilo::pjrt
