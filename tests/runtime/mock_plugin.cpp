#include "mock_plugin.hpp"

#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <span>

#include "mock_faults.hpp"
#include "mock_gpu.hpp"

MockState mock_state;

namespace {

const PJRT_Api* real = nullptr;
PJRT_Api table;

// As a newer plugin would, which has added three fields.
template <class Struct>
void check_padding(const Struct* args, std::size_t known_size) {
  constexpr std::size_t added = 24;
  const auto* start = reinterpret_cast<const char*>(args) + known_size;
  if (args->struct_size < known_size + added || std::count(start, start + added, 0) != added) {
    ++mock_state.unpadded_calls;
  }
}

std::string describe(const PJRT_NamedValue& option) {
  std::string name(option.name, option.name_size);
  switch (option.type) {
    case PJRT_NamedValue_kString:
      return name + ":string=" + std::string(option.string_value, option.value_size);
    case PJRT_NamedValue_kInt64:
      return name + ":int=" + std::to_string(option.int64_value);
    case PJRT_NamedValue_kInt64List:
      name += ":list=";
      for (const std::int64_t item : std::span(option.int64_array_value, option.value_size))
        name += std::to_string(item) + ',';
      return name;
    case PJRT_NamedValue_kFloat:
      return name + ":float=" + std::to_string(option.float_value);
    case PJRT_NamedValue_kBool:
      return name + ":bool=" + (option.bool_value ? "true" : "false");
  }
  return name;
}

PJRT_Error* counted(PJRT_Error* error, std::atomic<int>& live, std::size_t made = 1) {
  if (error == nullptr) live += static_cast<int>(made);
  return error;
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  check_padding(args, PJRT_Client_Create_Args_STRUCT_SIZE);
  mock_state.on_heavy_work();
  mock_state.client_options.clear();
  for (const auto& option : std::span(args->create_options, args->num_options)) {
    mock_state.client_options += describe(option) + ';';
  }
  meet_other_nodes(table, *args);
  if (mock_state.platform != "cpu") args->num_options = 0;
  return counted(real->PJRT_Client_Create(args), mock_state.live_clients);
}

std::size_t output_count(PJRT_LoadedExecutable* loaded) {
  PJRT_LoadedExecutable_GetExecutable_Args get{.struct_size = sizeof get, .loaded_executable = loaded};
  real->PJRT_LoadedExecutable_GetExecutable(&get);
  PJRT_Executable_NumOutputs_Args count{.struct_size = sizeof count, .executable = get.executable};
  real->PJRT_Executable_NumOutputs(&count);
  PJRT_Executable_Destroy_Args destroy{.struct_size = sizeof destroy, .executable = get.executable};
  real->PJRT_Executable_Destroy(&destroy);
  return count.num_outputs;
}

void watch_buffers() {
  table.PJRT_Client_BufferFromHostBuffer = [](PJRT_Client_BufferFromHostBuffer_Args* args) {
    check_padding(args, PJRT_Client_BufferFromHostBuffer_Args_STRUCT_SIZE);
    return counted(real->PJRT_Client_BufferFromHostBuffer(args), mock_state.live_buffers);
  };
  table.PJRT_Buffer_CopyToDevice = [](PJRT_Buffer_CopyToDevice_Args* args) {
    return counted(real->PJRT_Buffer_CopyToDevice(args), mock_state.live_buffers);
  };
  table.PJRT_LoadedExecutable_Execute = [](PJRT_LoadedExecutable_Execute_Args* args) {
    check_padding(args, PJRT_LoadedExecutable_Execute_Args_STRUCT_SIZE);
    check_padding(args->options, PJRT_ExecuteOptions_STRUCT_SIZE);
    mock_state.on_heavy_work();
    return counted(real->PJRT_LoadedExecutable_Execute(args), mock_state.live_buffers,
                   output_count(args->executable) * args->num_devices);
  };
  table.PJRT_Buffer_Destroy = [](PJRT_Buffer_Destroy_Args* args) {
    --mock_state.live_buffers;
    return real->PJRT_Buffer_Destroy(args);
  };
  table.PJRT_Buffer_OpaqueDeviceMemoryDataPointer = [](PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args* args) {
    ++mock_state.pointer_requests;
    return real->PJRT_Buffer_OpaqueDeviceMemoryDataPointer(args);
  };
}

void pass_for_gpu_plugin() {
  static PJRT_Extension_Base extension;
  extension = {sizeof extension, PJRT_Extension_Type_Gpu_Custom_Call, table.extension_start};
  table.extension_start = &extension;
  table.PJRT_Device_MemoryStats = [](PJRT_Device_MemoryStats_Args* args) -> PJRT_Error* {
    constexpr std::int64_t block = 1 << 20;
    args->bytes_in_use = mock_state.live_buffers * block;
    args->peak_bytes_in_use = 1024 * block;
    args->bytes_limit = 4096 * block;
    args->pool_bytes = -1;  // Rubbish, since it is not marked as set.
    args->peak_bytes_in_use_is_set = args->bytes_limit_is_set = true;
    return nullptr;
  };
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const PJRT_Api* GetPjrtApi() {
  if (mock_state.real_plugin.empty()) {  // In the helper program, no test can reach the settings.
    const char* path = std::getenv("HILO_TEST_REAL_PLUGIN");
    if (path == nullptr) return nullptr;
    mock_state.real_plugin = path;
    mock_state.platform = "cuda";
    mock_state.calls_as_a_gpu = mock_state.is_gpu_plugin = true;
  }
  void* library = dlopen(mock_state.real_plugin.c_str(), RTLD_NOW | RTLD_LOCAL);
  real = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  if (mock_state.is_gpu_plugin) {
    static PJRT_Api node;
    node = *real;
    act_as_one_node(node);
    real = &node;
  }
  table = *real;
  table.struct_size = mock_state.function_count == 0 ? sizeof table
                                                     : offsetof(PJRT_Api, PJRT_Error_Destroy) +
                                                           mock_state.function_count * sizeof(void*);
  table.pjrt_api_version.major_version = mock_state.major_version;
  table.pjrt_api_version.minor_version = mock_state.minor_version;
  if (mock_state.lacks_memory_stats) table.PJRT_Executable_GetCompiledMemoryStats = nullptr;

  table.PJRT_Client_Create = create_client;
  table.PJRT_Client_Destroy = [](PJRT_Client_Destroy_Args* args) {
    --mock_state.live_clients;
    return real->PJRT_Client_Destroy(args);
  };
  table.PJRT_Client_PlatformName = [](PJRT_Client_PlatformName_Args* args) -> PJRT_Error* {
    args->platform_name = mock_state.platform.data();
    args->platform_name_size = mock_state.platform.size();
    return nullptr;
  };
  table.PJRT_Client_Compile = [](PJRT_Client_Compile_Args* args) {
    static std::mutex mutex;
    std::unique_lock lock(mutex);
    mock_state.compile_options.assign(args->compile_options, args->compile_options_size);
    lock.unlock();
    mock_state.on_heavy_work();
    return real->PJRT_Client_Compile(args);
  };
  watch_buffers();
  count_objects(table);
  if (mock_state.is_gpu_plugin) pass_for_gpu_plugin();
  if (mock_state.platform == "cuda") hide_memory(*real, table);
  if (mock_state.calls_as_a_gpu) call_as_a_gpu(table);
  if (const char* cuda_plugin = std::getenv("HILO_TEST_CUDA_PLUGIN")) also_compile_with(cuda_plugin, table);
  mock_state.table_size = &table.struct_size;
  inject_faults(table);
  return &table;
}
