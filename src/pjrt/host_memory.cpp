#include "pjrt/host_memory.hpp"

#include "core/layout.hpp"
#include "pjrt/element_types.hpp"

namespace hilo::pjrt {
namespace {

// An empty array has no address of its own.
const std::byte* never_null(const void* address) {
  alignas(Tensor::alignment) static constexpr std::byte nothing{};
  return address != nullptr ? static_cast<const std::byte*>(address) : &nothing;
}

}  // namespace

HostMemory::HostMemory(const Tensor& tensor, bool is_private)
    : type_(tensor.type()),
      owner_(std::make_shared<Tensor>(tensor)),
      bytes_(never_null(tensor.bytes().data())),
      is_private_(is_private) {}

HostMemory::HostMemory(const Type& type, Owned<PJRT_Buffer> result, const Lane& lane)
    : type_(type), home_buffer_(std::move(result)), home_lane_(&lane) {}

std::unique_ptr<HostMemory> HostMemory::from_result(const Type& type, const std::optional<Layout>& layout,
                                                    Owned<PJRT_Buffer> result, const Lane& lane) {
  std::unique_ptr<HostMemory> arranged;
  if (is_packed(type.dtype())) {
    // With no host layout this unpacks, and leaves the order of the elements alone.
    Tensor unpacked = Tensor::uninitialized(type);
    const Api& api = lane.client->api();
    api.await(api.call(PJRT_Buffer_ToHostBuffer_Args{.src = result.get(),
                                                     .dst = unpacked.mutable_bytes().data(),
                                                     .dst_size = type.byte_size()})
                  .event);
    arranged = std::make_unique<HostMemory>(unpacked, true);
  } else {
    arranged = std::make_unique<HostMemory>(type, std::move(result), lane);
  }
  if (!layout) return arranged;
  return std::make_unique<HostMemory>(from_layout(arranged->borrowed(), *layout), true);
}

const std::byte* HostMemory::host_bytes() const {
  const std::byte* bytes = bytes_.load(std::memory_order_relaxed);
  if (bytes == nullptr) {
    // It needs no external reference: the CPU moves a buffer only when it is donated or destroyed.
    const PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args request{.buffer = home_buffer_.get()};
    bytes = never_null(home_lane_->client->api().call(request).device_memory_ptr);
    bytes_.store(bytes, std::memory_order_relaxed);
  }
  return bytes;
}

void HostMemory::read(std::size_t offset, std::span<std::byte> destination) const {
  copy_bytes({host_bytes() + offset, destination.size()}, destination.data());
}

Tensor HostMemory::borrowed() const { return Tensor::borrow(type_, {host_bytes(), type_.byte_size()}); }

PJRT_Buffer* HostMemory::lend(const Lane& lane, const std::optional<Layout>& layout) {
  if (&lane == home_lane_ && !layout) return home_buffer_.get();
  {
    const std::lock_guard lock(views_lock_);
    for (const LaneView& view : views_) {
      if (view.lane == &lane && view.layout == layout) return view.buffer.get();
    }
  }
  std::forward_list<LaneView> added;
  added.push_front({&lane, layout, expendable(lane, layout)});
  const std::lock_guard lock(views_lock_);
  views_.splice_after(views_.before_begin(), added);
  return views_.front().buffer.get();
}

Owned<PJRT_Buffer> HostMemory::expendable(const Lane& lane, const std::optional<Layout>& layout) const {
  if (!layout && !is_packed(type_.dtype())) {
    return lane.client->buffer_from_host(type_, host_bytes(), lane.device,
                                         PJRT_HostBufferSemantics_kImmutableZeroCopy);
  }
  // The CPU plugin looks only at an argument's size, so the rearranged bytes pass under the plain type.
  const Tensor arranged = layout ? to_layout(borrowed(), *layout) : borrowed();
  return lane.client->buffer_from_host(type_, arranged.bytes().data(), lane.device,
                                       PJRT_HostBufferSemantics_kImmutableOnlyDuringCall);
}

Owned<PJRT_Buffer> HostMemory::surrender(const Lane& lane, const std::optional<Layout>& layout) {
  if (!is_private_ || layout || is_packed(type_.dtype())) return expendable(lane, layout);
  if (&lane == home_lane_ && owner_ == nullptr) return std::move(home_buffer_);

  const std::byte* bytes = host_bytes();
  if (&lane == home_lane_) return std::move(home_buffer_);
  if (owner_ == nullptr) owner_ = std::move(home_buffer_);
  return lane.client->buffer_from_host(type_, bytes, lane.device, PJRT_HostBufferSemantics_kMutableZeroCopy);
}

// The result takes the first owner itself, so no chain of buffers grows over a series of runs.
void HostMemory::bequeath(HostMemory& result) const {
  if (owner_ != nullptr && result.host_bytes() == bytes_.load(std::memory_order_relaxed))
    result.owner_ = owner_;
}

}  // namespace hilo::pjrt
