// Opening IREE's devices.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "iree/flags.hpp"
#include "iree/installation.hpp"

namespace hilo::iree {

/// A client of one driver, such as "local-task". The only option is that driver's "threads".
std::unique_ptr<engine::Engine> open(const Installation& installation, const std::string& driver,
                                     const Options& options);

std::vector<std::string> drivers(const Installation& installation);

struct DeviceChoice {
  std::string driver;
  std::size_t ordinal;
};

/// The first hardware GPU of CUDA, HIP or Vulkan, else the CPU's pool. A driver that fails is passed over.
DeviceChoice preferred_device(const Installation& installation);

/// The position of the device that IREE calls "DRIVER://PATH".
std::size_t ordinal_of_path(const Installation& installation, const std::string& driver,
                            std::string_view path);

CodeTarget code_target_of(const Installation& installation, const DeviceChoice& device);

}  // namespace hilo::iree
