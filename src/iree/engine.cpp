#include "iree/engine.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/processor.hpp"
#include "formats/vmfb.hpp"
#include "iree/compiler.hpp"
#include "iree/function.hpp"
#include "iree/memory.hpp"
#include "iree/source.hpp"

namespace hilo::iree {
namespace {

constexpr std::int64_t most_threads = 64;  // As IREE's pool has.

std::size_t thread_count(const std::string& driver, const Options& options) {
  std::int64_t threads = std::min(static_cast<std::int64_t>(core_count()), most_threads);
  for (const auto& [name, value] : options) {
    if (name != "threads" || driver != "local-task") {
      fail(ErrorCode::invalid_argument, "there is no option {}; IREE's only one is threads, for local-task",
           in_quotes(name));
    }
    threads = parse_integer(std::get<std::string>(value)).value_or(0);
    if (threads < 1 || threads > most_threads) {
      fail(ErrorCode::invalid_argument, "the option threads takes a number from 1 to {}", most_threads);
    }
  }
  return static_cast<std::size_t>(threads);
}

// Returns the runtime's build.
std::string load(const Installation& installation) {
  std::string build = installation.build();
  load_runtime(installation.runtime);
  return build;
}

class IreeEngine final : public engine::Engine {
 public:
  IreeEngine(const Installation& installation, const std::string& driver, std::size_t threads)
      : compiler_path_(installation.compiler),
        build_(iree::load(installation)),
        devices_(driver, threads),
        platform_(devices_.is_host() ? "cpu"
                  : driver == "hip"  ? "rocm"
                                     : driver) {
    for (std::size_t i = 0; i < devices_.descriptions().size(); ++i)
      targets_.push_back(devices_.code_target(i));
  }

  const std::string& platform() const noexcept override { return platform_; }

  std::vector<engine::DeviceInfo> devices() const override {
    std::vector<engine::DeviceInfo> list;
    for (const DeviceDescription& device : devices_.descriptions()) {
      list.push_back({static_cast<int>(list.size()), devices_.is_host() ? "cpu" : device.name});
    }
    return list;
  }

  // Both of the CPU's drivers load the same code.
  engine::Target target(std::size_t device) const override {
    if (devices_.is_host()) return {"iree:cpu", build_, processor_features()};
    const std::string& model = targets_[device].model;
    return {"iree:" + devices_.driver(), build_, model.empty() ? Flags{} : Flags{model}};
  }

  engine::AddressSpace address_space(std::size_t /*device*/) const override {
    return {devices_.is_host() ? engine::AddressSpace::Kind::host : engine::AddressSpace::Kind::opaque};
  }

  std::unique_ptr<engine::Memory> upload(const Tensor& tensor, std::size_t device) override {
    return std::make_unique<ArrayMemory>(devices_[device], devices_.is_host() ? tensor.clone() : tensor,
                                         false);
  }

  // IREE takes memory at any address, and its code then dies on an aligned load.
  std::unique_ptr<engine::Memory> share(const Tensor& tensor, std::size_t device) override {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % Tensor::alignment == 0;
    return is_aligned ? std::make_unique<ArrayMemory>(devices_[device], tensor, true)
                      : upload(tensor, device);
  }

  std::unique_ptr<engine::Memory> copy(const engine::Memory& source, std::size_t device) override {
    return std::make_unique<ArrayMemory>(devices_[device], static_cast<const ArrayMemory&>(source).clone(),
                                         false);
  }

  // The interface does not say for which device, so this suits the least able of them.
  SharedBytes serialize(const ir::Module& module, const CompileOptions& options) const override {
    const auto least =
        std::ranges::min(targets_, {}, [](const CodeTarget& one) { return !one.model.empty(); });
    return source_for(module, Recipe(least, options.iree).target, options);
  }
  bool has_handler(std::string_view target) override { return has_custom_call(target); }

  std::string settings(const engine::CompileRequest& request) const override {
    return compiler(request).settings();
  }

  // A .vmfb is its own cache, and each executable of one has the module's state to itself.
  bool must_compile(const engine::CompileRequest& request) const override {
    return formats::looks_like_vmfb(request.module.span()) || compiler(request).recipe().uses_files();
  }

  std::shared_ptr<const engine::Function> compile(const engine::CompileRequest& request) override {
    const bool is_compiled = formats::looks_like_vmfb(request.module.span());
    return load(is_compiled ? request.module : compiler(request).compile(request.module), request);
  }

  std::shared_ptr<const engine::Function> load(const SharedBytes& code,
                                               const engine::CompileRequest& request) override {
    // Whichever function Hilo compiles, it is the module's only one.
    const formats::VmModule module = formats::read_vmfb(code);
    const bool has_choice = module.functions.size() > 1;
    return std::make_shared<ModuleFunction>(
        devices_, request.device, code, Interface::read(module, has_choice ? request.options.function : ""));
  }

 private:
  Compiler compiler(const engine::CompileRequest& request) const {
    return {compiler_path_, targets_[request.device], request.options};
  }

  std::filesystem::path compiler_path_;
  std::string build_;
  Devices devices_;
  std::string platform_;
  std::vector<CodeTarget> targets_;
};

}  // namespace

std::unique_ptr<engine::Engine> open(const Installation& installation, const std::string& driver,
                                     const Options& options) {
  return std::make_unique<IreeEngine>(installation, driver, thread_count(driver, options));
}

std::vector<std::string> drivers(const Installation& installation) {
  load(installation);
  std::vector<std::string> names = driver_names();
  std::ranges::stable_partition(names, [](std::string_view name) { return name.starts_with("local-"); });
  return names;
}

DeviceChoice preferred_device(const Installation& installation) {
  load(installation);
  for (const char* driver : {"cuda", "hip", "vulkan"}) {
    std::optional<Devices> devices;
    if (!succeeds([&] { devices.emplace(driver, 1); })) continue;
    for (std::size_t i = 0; i < devices->descriptions().size(); ++i) {
      if (devices->is_hardware_gpu(i) && succeeds([&] { (*devices)[i]; })) return {driver, i};
    }
  }
  return {"local-task", 0};
}

std::size_t ordinal_of_path(const Installation& installation, const std::string& driver,
                            std::string_view path) {
  load(installation);
  const Devices devices(driver, 1);
  std::vector<std::string> paths;
  for (const DeviceDescription& device : devices.descriptions()) {
    if (lowercase(device.path) == lowercase(path)) return paths.size();
    paths.push_back(formatted("{}://{}", driver, device.path));
  }
  fail(ErrorCode::not_found, "there is no such device; the driver has {}", joined(paths));
}

CodeTarget code_target_of(const Installation& installation, const DeviceChoice& device) {
  load(installation);
  const Devices devices(device.driver, 1);
  if (device.ordinal < devices.descriptions().size()) return devices.code_target(device.ordinal);
  fail(ErrorCode::not_found, "there is no device {}: the driver has {}, numbered from 0", device.ordinal,
       counted(devices.descriptions().size(), "device"));
}

}  // namespace hilo::iree
