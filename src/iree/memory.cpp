#include "iree/memory.hpp"

namespace hilo::iree {
namespace {

Type in_whole_bytes(const Type& type) {
  if (type.dtype() == DType::boolean || bit_width(type.dtype()) >= 8) return type;
  return Type(DType::u8, {type.dims().begin(), type.dims().end()});
}

}  // namespace

ArrayMemory::ArrayMemory(const Device& device, const Tensor& tensor, bool is_lent)
    : device_(device),
      type_(in_whole_bytes(tensor.type())),
      is_lent_(is_lent && device.is_host()),
      tensor_(device.is_host() ? std::optional(tensor) : std::nullopt),
      array_(device.place(tensor, type_)),
      host_bytes_(device.is_host() ? tensor.bytes().data() : nullptr) {}

ArrayMemory::ArrayMemory(const Device& device, Array array, const Type& type,
                         std::shared_ptr<const Module> module)
    : device_(device), type_(type), module_(std::move(module)), array_(std::move(array)) {}

// Most results are never read by the host, and asking for the address costs a good part of a small call.
const std::byte* ArrayMemory::host_bytes() const {
  if (host_bytes_ == nullptr && device_.is_host()) host_bytes_ = array_.host_bytes(type_.byte_size());
  return host_bytes_;
}

void ArrayMemory::read(std::size_t offset, std::span<std::byte> destination) const {
  if (!device_.is_host()) return device_.download(array_, offset, destination);
  copy_bytes({host_bytes() + offset, destination.size()}, destination.data());
}

Tensor ArrayMemory::clone() const {
  Tensor tensor = Tensor::uninitialized(type_);
  read(0, tensor.mutable_bytes());
  return tensor;
}

}  // namespace hilo::iree
