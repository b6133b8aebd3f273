#include "pjrt/accelerator_engine.hpp"

#include "core/arena.hpp"
#include "core/fail.hpp"
#include "pjrt/compiler.hpp"
#include "pjrt/device_memory.hpp"
#include "pjrt/ffi.hpp"
#include "pjrt/stablehlo.hpp"

namespace hilo::pjrt {
namespace {

// A TPU tiles its arrays and picks their order itself. Elsewhere an array is row-major unless asked
// otherwise.
bool keeps_arrays_plain(const Client& client) { return client.platform() != "tpu"; }

class DeviceFunction final : public engine::Function {
 public:
  DeviceFunction(const Client& client, std::pair<Compiled, LoadedExecutable> made, bool is_portable)
      : client_(client),
        compiled_(std::move(made.first)),
        executable_(std::move(made.second)),
        is_portable_(is_portable) {
    if (!keeps_arrays_plain(client)) return;
    refuse_layouts(compiled_.interface.argument_layouts, "argument");
    refuse_layouts(compiled_.interface.result_layouts, "result");
  }

  const Signature& signature() const noexcept override { return compiled_.interface.signature; }
  bool calls_host() const noexcept override { return compiled_.interface.calls_host; }
  ExecutableMemory memory() const override { return executable_.memory(); }
  const SharedBytes& code() const noexcept override { return compiled_.code; }

  void run(const engine::Launch& launch) const override {
    PJRT_Device* device = client_.devices()[launch.device];
    Arena arena;
    auto inputs = arena.list<PJRT_Buffer*>(launch.inputs.size());
    auto kept = arena.list<std::int64_t>(0);
    auto tokens = arena.list<Owned<PJRT_Buffer>>(0);
    Borrowed borrowed;
    for (std::size_t i = 0; i < launch.inputs.size(); ++i) {
      const auto* memory = static_cast<const DeviceMemory*>(launch.inputs[i].memory);
      inputs.push_back(memory != nullptr ? memory->buffer()
                                         : tokens.emplace_back(client_.make_token(device)).get());
      const bool may_overwrite = launch.inputs[i].reusable && memory != nullptr && !memory->is_shared();
      if (compiled_.interface.consumed[i] && !may_overwrite) kept.push_back(static_cast<std::int64_t>(i));
      if (memory != nullptr && memory->lender()) borrowed.push_back(memory->lender());
    }

    const auto& results = signature().results;
    auto outputs = arena.list<Owned<PJRT_Buffer>>(results.size());
    std::optional<FfiRun> host;
    if (calls_host()) host.emplace(client_.ffi(), *launch.host);
    auto end =
        executable_.execute({is_portable_ ? device : nullptr, inputs, kept, host ? host->context() : nullptr},
                            results.size(), outputs);
    if (!borrowed.empty()) keep_until(client_.api(), end.get(), std::move(borrowed));
    bool has_arrays = false;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].type.is_token()) continue;
      launch.outputs[i] =
          std::make_unique<DeviceMemory>(results[i].type, std::move(outputs[i]), keeps_arrays_plain(client_));
      has_arrays = true;
    }
    // With no arrays, nothing else would tell of a failure.
    if (host || !has_arrays) client_.api().await(end.release());
  }

 private:
  void refuse_layouts(const std::vector<std::optional<Layout>>& layouts, std::string_view role) const {
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      if (layouts[i]) {
        fail(ErrorCode::unsupported, "the layout [{}] for {} {} cannot be honoured: {} buffers are row-major",
             joined(*layouts[i]), role, i, client_.platform());
      }
    }
  }

  const Client& client_;
  Compiled compiled_;
  LoadedExecutable executable_;
  bool is_portable_;
};

class AcceleratorEngine final : public engine::Engine {
 public:
  explicit AcceleratorEngine(std::unique_ptr<Client> client) : client_(std::move(client)) {
    for (PJRT_Device* device : client_->devices()) devices_.push_back(client_->describe(device));
  }

  const std::string& platform() const noexcept override { return client_->platform(); }
  std::vector<engine::DeviceInfo> devices() const override { return devices_; }

  engine::Target target(std::size_t device) const override {
    return {"pjrt:" + platform(),
            client_->build(),
            {formatted("{} ({})", devices_[device].kind, client_->platform_version())}};
  }

  engine::AddressSpace address_space(std::size_t device) const override {
    using Kind = engine::AddressSpace::Kind;
    if (platform() != "cuda" && platform() != "rocm") return {};
    constexpr std::size_t argument_alignment = 16;  // XLA's GPU kernels load vectors of this size.
    const PJRT_Device_LocalHardwareId_Args request{.device = client_->devices()[device]};
    return {platform() == "cuda" ? Kind::cuda : Kind::rocm, client_->api().call(request).local_hardware_id,
            argument_alignment};
  }

  std::unique_ptr<engine::Memory> upload(const Tensor& tensor, std::size_t device) override {
    auto buffer = client_->buffer_from_host(tensor.type(), tensor.bytes().data(), client_->devices()[device],
                                            PJRT_HostBufferSemantics_kImmutableOnlyDuringCall);
    return std::make_unique<DeviceMemory>(tensor.type(), std::move(buffer), keeps_arrays_plain(*client_));
  }

  std::unique_ptr<engine::Memory> share(const Tensor& tensor, std::size_t device) override {
    return upload(tensor, device);
  }

  std::unique_ptr<engine::Memory> adopt(const Type& type, const void* address,
                                        const std::shared_ptr<const void>& owner,
                                        std::size_t device) override {
    return DeviceMemory::over(type, client_->view_of(type, address, client_->devices()[device]), owner);
  }

  std::unique_ptr<engine::Memory> copy(const engine::Memory& source, std::size_t device) override {
    return static_cast<const DeviceMemory&>(source).copy_to(client_->devices()[device]);
  }

  SharedBytes serialize(const ir::Module& module, const CompileOptions& options) const override {
    return text_for(*client_, module, options);
  }
  bool has_handler(std::string_view target) override { return has_custom_call(*client_, target); }

  std::string settings(const engine::CompileRequest& request) const override {
    return compiler(request).settings();
  }

  bool must_compile(const engine::CompileRequest& request) const override {
    return compiler(request).writes_dumps();
  }

  std::shared_ptr<const engine::Function> compile(const engine::CompileRequest& request) override {
    if (!keeps_arrays_plain(*client_) && !request.options.argument_layouts.empty()) {
      fail(ErrorCode::unsupported, "the layout for argument {} cannot be honoured: {} picks its own",
           request.options.argument_layouts.begin()->first, platform());
    }
    return std::make_shared<DeviceFunction>(*client_, compiler(request).compile(), request.options.portable);
  }

  std::shared_ptr<const engine::Function> load(const SharedBytes& code,
                                               const engine::CompileRequest& request) override {
    return std::make_shared<DeviceFunction>(*client_, compiler(request).load(code), request.options.portable);
  }

 private:
  Compiler compiler(const engine::CompileRequest& request) const {
    return {*client_, request,
            request.options.portable ? std::nullopt : std::optional(devices_[request.device].id)};
  }

  std::unique_ptr<Client> client_;
  std::vector<engine::DeviceInfo> devices_;
};

}  // namespace

std::unique_ptr<engine::Engine> make_accelerator_engine(std::unique_ptr<Client> client) {
  return std::make_unique<AcceleratorEngine>(std::move(client));
}

}  // namespace hilo::pjrt
