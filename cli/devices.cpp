#include <algorithm>
#include <hilo/device.hpp>
#include <hilo/engines.hpp>
#include <hilo/error.hpp>
#include <memory>

#include "command.hpp"
#include "json.hpp"

namespace hilo::cli {
namespace {

// An engine that does not start, such as CUDA with no GPU, is reported and hides no other.
std::vector<Device> find_devices() {
  std::vector<std::string> uris{""};  // The default, whose error says how to install an engine.
  for (const EngineInfo& engine : list_engines()) {
    if (engine.library && !engine.uri.empty()) uris.push_back(engine.uri);
  }
  std::vector<Device> devices;
  std::vector<std::string> failures;
  for (const std::string& uri : uris) {
    try {
      const Progress progress("looking for devices");
      for (const Device& device : Device::open(uri).siblings()) {
        if (std::ranges::find(devices, device) == devices.end()) devices.push_back(device);
      }
    } catch (const Error& error) {
      if (std::ranges::find(failures, error.cause()) == failures.end()) report(error.what());
      failures.push_back(error.cause());
    }
  }
  return devices;
}

Status list_devices(bool as_json) {
  const std::vector<Device> devices = find_devices();
  if (devices.empty()) return Status::failed;
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows{{"URI", "PLATFORM", "ID", "KIND"}};
  for (const Device& device : devices) {
    list.push_back({{"uri", device.uri()},
                    {"platform", device.platform()},
                    {"id", device.id()},
                    {"kind", device.kind()}});
    rows.push_back({device.uri(), device.platform(), concat(device.id()), device.kind()});
  }
  if (as_json) {
    print_json(list);
  } else {
    print(table(rows));
  }
  return Status::done;
}

}  // namespace

Command devices_command() {
  const auto as_json = std::make_shared<bool>(false);
  return {.name = "devices",
          .summary = "List the devices of the installed engines",
          .examples = R"(Examples:
  hilo devices
  HILO_DEVICE='xla:cpu?devices=4' hilo devices --json)",
          .flags = {{"--json", as_json.get(), "", "Print JSON"}},
          .action = [as_json] { return list_devices(*as_json); }};
}

}  // namespace hilo::cli
