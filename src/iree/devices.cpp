#include "iree/devices.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace hilo::iree {
namespace {

std::string known_driver(const std::string& name) {
  const std::vector<std::string> names = driver_names();
  if (std::ranges::count(names, name) > 0) return name;
  fail(ErrorCode::not_found, "IREE's runtime has no driver {} on this system; it has {}{}", in_quotes(name),
       joined(names), name == "metal" ? ". To compile for a Mac, use `hilo compile --target metal`" : "");
}

bool mentions(const DeviceDescription& device, std::string_view word) {
  return lowercase(device.name).find(word) != std::string::npos;
}

}  // namespace

Devices::Devices(const std::string& driver, std::size_t threads)
    : driver_name_(known_driver(driver)),
      driver_(driver, threads),
      descriptions_(driver_.devices()),
      opened_(descriptions_.size()) {
  if (descriptions_.empty()) fail(ErrorCode::not_found, "IREE's driver {} finds no device", driver);
}

bool Devices::is_hardware_gpu(std::size_t index) const {
  return !is_host() && !mentions(descriptions_[index], "llvmpipe") &&
         !mentions(descriptions_[index], "swiftshader");
}

CodeTarget Devices::code_target(std::size_t index) const {
  const DeviceDescription& device = descriptions_[index];
  if (is_host()) return CodeTarget::host();
  if (driver_name_ == "cuda") return {Backend::cuda};  // The driver compiles the baseline's PTX for any GPU.
  if (driver_name_ == "hip") {
    const std::string details = driver_.details(device);
    const std::size_t start = std::min(details.find("gfx"), details.size());
    return {Backend::hip, "", details.substr(start, details.find_first_of(": \n", start) - start)};
  }
  if (driver_name_ != "vulkan") return {driver_name_ == "metal" ? Backend::metal : Backend::other};
  return {Backend::vulkan, "",
          mentions(device, "llvmpipe") ? "llvmpipe"
          : mentions(device, "nvidia") ? "pascal"
                                       : ""};
}

const Device& Devices::operator[](std::size_t index) const {
  const std::lock_guard lock(mutex_);
  if (!opened_[index]) opened_[index] = std::make_unique<Device>(driver_, descriptions_[index], is_host());
  return *opened_[index];
}

}  // namespace hilo::iree
