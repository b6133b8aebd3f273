#include <algorithm>
#include <cstdint>
#include <hilo/tensor.hpp>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace hilo {

Tensor::Tensor(const Type& type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner,
               bool writable)
    : type_(type), bytes_(bytes), owner_(std::move(owner)), writable_(writable) {
  if (type.is_token()) fail(ErrorCode::invalid_argument, "a token holds no data, so no tensor can be one");
  if (bytes.size() != type.byte_size()) {
    const std::size_t width = byte_width(type.dtype());
    fail(
        ErrorCode::invalid_argument, "{} takes {} ({} bytes), but got {}", type,
        counted(type.element_count(), "element"), type.byte_size(),
        bytes.size() % width == 0 ? counted(bytes.size() / width, "element") : counted(bytes.size(), "byte"));
  }
  if (bytes.data() == nullptr && !bytes.empty())
    fail(ErrorCode::invalid_argument, "a tensor's memory is null");
}

Tensor Tensor::uninitialized(const Type& type) {
  auto block = allocate_aligned(type.byte_size());
  const std::span bytes(block.get(), type.byte_size());
  return {type, bytes, std::move(block), true};
}

Tensor Tensor::zeros(const Type& type) {
  Tensor tensor = uninitialized(type);
  std::ranges::fill(tensor.mutable_bytes(), std::byte{0});
  return tensor;
}

Tensor Tensor::from_bytes(const Type& type, std::span<const std::byte> bytes) {
  return borrow(type, bytes).clone();
}

Tensor Tensor::borrow(const Type& type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  return {type, bytes, std::move(owner), false};
}

Tensor Tensor::borrow_mutable(const Type& type, std::span<std::byte> bytes,
                              std::shared_ptr<const void> owner) {
  return {type, bytes, std::move(owner), true};
}

std::span<std::byte> Tensor::mutable_bytes() {
  if (!writable_)
    fail(ErrorCode::invalid_argument, "this {} tensor is read-only; clone it to change it", type_);
  return {const_cast<std::byte*>(bytes_.data()), bytes_.size()};
}

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(type_);
  copy_bytes(bytes_, copy.mutable_bytes().data());
  return copy;
}

Tensor Tensor::reinterpret(const Type& type) const { return {type, bytes_, owner_, writable_}; }

void Tensor::require_elements(DType dtype, std::size_t element_alignment) const {
  if (dtype != type_.dtype())
    fail(ErrorCode::invalid_argument, "cannot read a {} tensor as {}", type_, dtype);
  if (reinterpret_cast<std::uintptr_t>(bytes_.data()) % element_alignment != 0) {
    fail(ErrorCode::invalid_argument, "this {} tensor's memory is not aligned for its elements; clone it",
         type_);
  }
}

}  // namespace hilo
