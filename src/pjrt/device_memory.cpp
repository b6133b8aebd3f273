#include "pjrt/device_memory.hpp"

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/threads.hpp"
#include "pjrt/element_types.hpp"

namespace hilo::pjrt {

DeviceMemory::DeviceMemory(const Type& type, Owned<PJRT_Buffer> buffer, bool is_plain)
    : type_(type), buffer_(std::move(buffer)), is_plain_(is_plain) {}

std::unique_ptr<DeviceMemory> DeviceMemory::over(const Type& type, Owned<PJRT_Buffer> view,
                                                 std::shared_ptr<const void> lender) {
  auto memory = std::make_unique<DeviceMemory>(type, std::move(view), true);
  memory->lender_ = std::move(lender);
  memory->is_view_ = true;
  return memory;
}

DeviceMemory::~DeviceMemory() {
  if (!is_pinned_) return;
  succeeds([&] { api().call(PJRT_Buffer_DecreaseExternalReferenceCount_Args{.buffer = buffer()}); });
}

std::unique_ptr<DeviceMemory> DeviceMemory::copy_to(PJRT_Device* device) const {
  const auto copied = api().call(PJRT_Buffer_CopyToDevice_Args{.buffer = buffer(), .dst_device = device});
  return std::make_unique<DeviceMemory>(type_, api().own(copied.dst_buffer), is_plain_);
}

void DeviceMemory::wait() const {
  api().await(api().call(PJRT_Buffer_ReadyEvent_Args{.buffer = buffer()}).event);
}

const void* DeviceMemory::address() {
  wait();
  const std::lock_guard lock(pin_mutex_);
  if (!is_pinned_) api().call(PJRT_Buffer_IncreaseExternalReferenceCount_Args{.buffer = buffer()});
  is_pinned_ = true;
  return api().call(PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args{.buffer = buffer()}).device_memory_ptr;
}

void DeviceMemory::read(std::size_t offset, std::span<std::byte> destination) const {
  wait();
  if (destination.empty()) return;
  if (destination.size() == type_.byte_size()) return read_whole(destination);
  if (try_read_range(offset, destination)) return;
  Tensor whole = Tensor::uninitialized(type_);
  read_whole(whole.mutable_bytes());
  copy_bytes(whole.bytes().subspan(offset, destination.size()), destination.data());
}

void DeviceMemory::read_whole(std::span<std::byte> destination) const {
  const Layout order = row_major_layout(type_.rank());
  Padded layout(PJRT_Buffer_MemoryLayout{.tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                                                   .minor_to_major = order.data(),
                                                   .minor_to_major_size = order.size()},
                                         .type = PJRT_Buffer_MemoryLayout_Type_Tiled},
                PJRT_Buffer_MemoryLayout_STRUCT_SIZE);
  const PJRT_Buffer_ToHostBuffer_Args request{.src = buffer(),
                                              .host_layout = &layout.fields,
                                              .dst = destination.data(),
                                              .dst_size = destination.size()};
  api().await(api().call(request).event);
}

bool DeviceMemory::try_read_range(std::size_t offset, std::span<std::byte> destination) const {
  const PJRT_Buffer_CopyRawToHost_Args request{
      .buffer = buffer(),
      .dst = destination.data(),
      .offset = static_cast<std::int64_t>(offset),
      .transfer_size = static_cast<std::int64_t>(destination.size())};
  return is_plain_ && !is_packed(type_.dtype()) && succeeds([&] { api().await(api().call(request).event); });
}

void keep_until(const Api& api, PJRT_Event* end, Borrowed borrowed) {
  struct Kept {
    const Api& api;
    Borrowed borrowed;
  };
  // An owner may call the driver or hold the last handle of this client. The plugin's thread can do neither.
  const auto let_go = [](PJRT_Error* error, void* argument) {
    auto* kept = static_cast<Kept*>(argument);
    succeeds([&] { kept->api.check(error); });  // The run's results tell of it.
    succeeds([&] { run_in_background([kept] { delete kept; }); });
  };
  auto kept = std::make_unique<Kept>(api, std::move(borrowed));
  const PJRT_Event_OnReady_Args request{.event = end, .callback = let_go, .user_arg = kept.get()};
  if (succeeds([&] { api.call(request); })) {
    std::ignore = kept.release();
  } else {
    succeeds([&] { api.call(PJRT_Event_Await_Args{.event = end}); });
  }
}

}  // namespace hilo::pjrt
