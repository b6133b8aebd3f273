#include "bare_pjrt.hpp"

#include <dlfcn.h>

#include <protozero/pbf_writer.hpp>
#include <stdexcept>

namespace hilo::bench {
namespace {

// A CompileOptionsProto for one device, with NaN kept as Hilo and JAX keep it.
std::string compile_options(const std::string& disabled_passes) {
  using protozero::pbf_writer;
  std::string bytes;
  pbf_writer options(bytes);
  {
    pbf_writer build(options, 3);
    build.add_int64(1, -1);
    build.add_int64(4, 1);
    build.add_int64(5, 1);
  }
  {
    pbf_writer entry(options, 7);
    entry.add_string(1, "xla_cpu_enable_fast_min_max");
    pbf_writer(entry, 2).add_bool(2, false);
  }
  if (!disabled_passes.empty()) {
    pbf_writer entry(options, 7);
    entry.add_string(1, "xla_disable_hlo_passes");
    pbf_writer(entry, 2).add_string(1, disabled_passes);
  }
  return bytes;
}

}  // namespace

BarePjrt::BarePjrt(const std::string& plugin, std::string module, const std::vector<Tensor>& arguments,
                   const std::string& disabled_passes)
    : api_(reinterpret_cast<const PJRT_Api* (*)()>(dlsym(dlopen(plugin.c_str(), RTLD_NOW), "GetPjrtApi"))()) {
  static PJRT_Client* const client = [&] {
    PJRT_Client_Create_Args create{.struct_size = sizeof create};
    check(api_->PJRT_Client_Create(&create));
    return create.client;
  }();
  PJRT_Client_AddressableDevices_Args devices{.struct_size = sizeof devices, .client = client};
  check(api_->PJRT_Client_AddressableDevices(&devices));

  const std::string options = compile_options(disabled_passes);
  const PJRT_Program program{.struct_size = sizeof program,
                             .code = module.data(),
                             .code_size = module.size(),
                             .format = "mlir",
                             .format_size = 4};
  PJRT_Client_Compile_Args compile{.struct_size = sizeof compile,
                                   .client = client,
                                   .program = &program,
                                   .compile_options = options.data(),
                                   .compile_options_size = options.size()};
  check(api_->PJRT_Client_Compile(&compile));
  executable_ = compile.executable;

  for (const Tensor& argument : arguments) {
    PJRT_Client_BufferFromHostBuffer_Args upload{.struct_size = sizeof upload,
                                                 .client = client,
                                                 .data = argument.bytes().data(),
                                                 .type = PJRT_Buffer_Type_F32,
                                                 .dims = argument.type().dims().data(),
                                                 .num_dims = argument.type().rank(),
                                                 .device = devices.addressable_devices[0]};
    check(api_->PJRT_Client_BufferFromHostBuffer(&upload));
    arguments_.push_back(upload.buffer);
  }
}

float BarePjrt::call() {
  PJRT_ExecuteOptions options{.struct_size = sizeof options};
  PJRT_Buffer* const* const inputs = arguments_.data();
  PJRT_Buffer* result = nullptr;
  PJRT_Buffer** const outputs = &result;
  PJRT_Event* end = nullptr;
  PJRT_LoadedExecutable_Execute_Args execute{.struct_size = sizeof execute,
                                             .executable = executable_,
                                             .options = &options,
                                             .argument_lists = &inputs,
                                             .num_devices = 1,
                                             .num_args = arguments_.size(),
                                             .output_lists = &outputs,
                                             .device_complete_events = &end};
  check(api_->PJRT_LoadedExecutable_Execute(&execute));
  PJRT_Event_Await_Args await{.struct_size = sizeof await, .event = end};
  check(api_->PJRT_Event_Await(&await));
  PJRT_Event_Destroy_Args destroy_event{.struct_size = sizeof destroy_event, .event = end};
  check(api_->PJRT_Event_Destroy(&destroy_event));

  PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args pointer{.struct_size = sizeof pointer, .buffer = result};
  check(api_->PJRT_Buffer_OpaqueDeviceMemoryDataPointer(&pointer));
  const float first = *static_cast<const float*>(pointer.device_memory_ptr);
  PJRT_Buffer_Destroy_Args destroy{.struct_size = sizeof destroy, .buffer = result};
  check(api_->PJRT_Buffer_Destroy(&destroy));
  return first;
}

void BarePjrt::check(PJRT_Error* error) const {
  if (error == nullptr) return;
  PJRT_Error_Message_Args message{.struct_size = sizeof message, .error = error};
  api_->PJRT_Error_Message(&message);
  throw std::runtime_error(std::string(message.message, message.message_size));
}

}  // namespace hilo::bench
