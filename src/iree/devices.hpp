#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "iree/flags.hpp"
#include "iree/runtime.hpp"

namespace hilo::iree {

/// One driver's devices. Each is opened when it is first used, so that a broken one harms no other.
class Devices {
 public:
  /// Throws if the runtime lacks the driver, or if that cannot start or finds no device.
  Devices(const std::string& driver, std::size_t threads);

  const std::string& driver() const noexcept { return driver_name_; }
  const std::vector<DeviceDescription>& descriptions() const noexcept { return descriptions_; }
  bool is_host() const noexcept { return driver_name_.starts_with("local-"); }
  /// False for the CPU, and for a driver that imitates a GPU on it.
  bool is_hardware_gpu(std::size_t index) const;
  CodeTarget code_target(std::size_t index) const;

  const Device& operator[](std::size_t index) const;

 private:
  std::string driver_name_;
  Driver driver_;
  std::vector<DeviceDescription> descriptions_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Device>> opened_;
};

}  // namespace hilo::iree
