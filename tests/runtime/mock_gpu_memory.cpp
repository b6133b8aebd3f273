#include <map>
#include <mutex>

#include "mock_cuda.hpp"
#include "mock_gpu.hpp"
#include "mock_plugin.hpp"

namespace {

const PJRT_Api* real = nullptr;
/// The table as it was before `hide_memory`.
PJRT_Api inner;

struct Exposed {
  void* address = nullptr;
  int references = 0;
  bool is_view = false;
};

std::mutex mutex;
std::map<PJRT_Buffer*, Exposed>& exposed = *new std::map<PJRT_Buffer*, Exposed>;

PJRT_Error* get_ordinal(PJRT_Device_LocalHardwareId_Args* args) {
  PJRT_Error* error = real->PJRT_Device_LocalHardwareId(args);
  args->local_hardware_id = mock_gpu_ordinal(args->local_hardware_id);
  return error;
}

PJRT_Error* get_address(PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args* args) {
  if (PJRT_Error* error = inner.PJRT_Buffer_OpaqueDeviceMemoryDataPointer(args)) return error;
  PJRT_Buffer_Device_Args holder{.struct_size = sizeof holder, .buffer = args->buffer};
  real->PJRT_Buffer_Device(&holder);
  PJRT_Device_LocalHardwareId_Args gpu{.struct_size = sizeof gpu, .device = holder.device};
  get_ordinal(&gpu);
  PJRT_Buffer_OnDeviceSizeInBytes_Args size{.struct_size = sizeof size, .buffer = args->buffer};
  real->PJRT_Buffer_OnDeviceSizeInBytes(&size);

  const std::lock_guard lock(mutex);
  Exposed& entry = exposed[args->buffer];
  if (entry.references == 0) ++mock_state.misuses;
  if (entry.address == nullptr) {
    entry.address =
        mock_cuda::expose(gpu.local_hardware_id, args->device_memory_ptr, size.on_device_size_in_bytes);
  }
  args->device_memory_ptr = entry.address;
  return nullptr;
}

PJRT_Error* create_view(PJRT_Client_CreateViewOfDeviceBuffer_Args* args) {
  void* const address = args->device_buffer_ptr;
  args->device_buffer_ptr = mock_cuda::resolve(address);
  if (args->device_buffer_ptr == nullptr) ++mock_state.misuses;
  if (PJRT_Error* error = real->PJRT_Client_CreateViewOfDeviceBuffer(args)) return error;
  ++mock_state.live_buffers;
  const std::lock_guard lock(mutex);
  exposed[args->buffer] = {.address = address, .is_view = true};
  return nullptr;
}

PJRT_Error* destroy_buffer(PJRT_Buffer_Destroy_Args* args) {
  const std::lock_guard lock(mutex);
  if (const auto entry = exposed.extract(args->buffer)) {
    if (entry.mapped().references != 0) ++mock_state.misuses;
    if (entry.mapped().address != nullptr && !entry.mapped().is_view)
      mock_cuda::withdraw(entry.mapped().address);
  }
  return inner.PJRT_Buffer_Destroy(args);
}

// The CPU plugin would quietly copy such an argument. The GPU's writes to a view, and refuses a pinned
// buffer.
void check_donations(const PJRT_LoadedExecutable_Execute_Args& args) {
  const std::lock_guard lock(mutex);
  std::map<std::size_t, PJRT_Buffer*> donatable;
  for (std::size_t i = 0; i < args.num_args; ++i) donatable[i] = args.argument_lists[0][i];
  for (std::size_t i = 0; i < args.options->num_non_donatable_input_indices; ++i) {
    donatable.erase(args.options->non_donatable_input_indices[i]);
  }
  for (const auto& [position, buffer] : donatable)
    mock_state.unguarded_arguments += exposed.contains(buffer) ? 1 : 0;
}

}  // namespace

void hide_memory(const PJRT_Api& real_table, PJRT_Api& table) {
  real = &real_table;
  inner = table;
  table.PJRT_Device_LocalHardwareId = get_ordinal;
  table.PJRT_Buffer_OpaqueDeviceMemoryDataPointer = get_address;
  table.PJRT_Client_CreateViewOfDeviceBuffer = create_view;
  table.PJRT_Buffer_Destroy = destroy_buffer;
  table.PJRT_Buffer_IncreaseExternalReferenceCount =
      [](PJRT_Buffer_IncreaseExternalReferenceCount_Args* args) {
        const std::lock_guard lock(mutex);
        ++exposed[args->buffer].references;
        return real->PJRT_Buffer_IncreaseExternalReferenceCount(args);
      };
  table.PJRT_Buffer_DecreaseExternalReferenceCount =
      [](PJRT_Buffer_DecreaseExternalReferenceCount_Args* args) {
        const std::lock_guard lock(mutex);
        --exposed[args->buffer].references;
        return real->PJRT_Buffer_DecreaseExternalReferenceCount(args);
      };
  table.PJRT_LoadedExecutable_Execute = [](PJRT_LoadedExecutable_Execute_Args* args) {
    check_donations(*args);
    return inner.PJRT_LoadedExecutable_Execute(args);
  };
}
