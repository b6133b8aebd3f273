#include <algorithm>
#include <hilo/device.hpp>
#include <hilo/engines.hpp>
#include <hilo/error.hpp>
#include <hilo/iree.hpp>
#include <memory>

#include "command.hpp"
#include "json.hpp"

namespace hilo::cli {
namespace {

// An engine or a driver that does not start, such as CUDA with no GPU, hides no other.
class DeviceFinder {
 public:
  void add_engine(const std::string& uri) {
    attempt([&] {
      if (uri != "iree:") return add_client(uri);
      for (const std::string& driver : iree_drivers()) attempt([&] { add_driver(driver); });
    });
  }

  const std::vector<Device>& devices() const { return devices_; }

 private:
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (std::ranges::find(failures_, error.cause()) == failures_.end()) report(error.what());
      failures_.push_back(error.cause());
    }
  }

  void add_client(const std::string& uri) {
    const Progress progress("looking for devices");
    for (const Device& device : Device::open(uri).siblings()) {
      if (std::ranges::find(devices_, device) == devices_.end()) devices_.push_back(device);
    }
  }

  // IREE has every driver everywhere, so one whose hardware is absent is no news. `hilo doctor` lists them.
  void add_driver(const std::string& uri) {
    try {
      add_client(uri);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found) throw;
    }
  }

  std::vector<Device> devices_;
  std::vector<std::string> failures_;
};

std::vector<Device> find_devices() {
  DeviceFinder finder;
  finder.add_engine("");  // The default, whose error says how to install an engine.
  for (const EngineInfo& engine : list_engines()) {
    if (engine.library && !engine.uri.empty()) finder.add_engine(engine.uri);
  }
  return finder.devices();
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
