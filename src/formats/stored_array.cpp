#include "formats/stored_array.hpp"

#include "core/digest.hpp"
#include "core/fail.hpp"
#include "core/mapping.hpp"

namespace hilo::formats {

StoredArray::StoredArray(const Type& type, SharedBytes bytes, std::string origin, std::string digest)
    : type_(type), bytes_(std::move(bytes)), origin_(std::move(origin)), digest_(std::move(digest)) {}

StoredArray::StoredArray(const Type& type, std::function<Tensor()> decode, std::string origin)
    : type_(type), decode_(std::move(decode)), origin_(std::move(origin)) {}

StoredArray::StoredArray(const Tensor& tensor, std::string origin)
    : StoredArray(tensor.type(), {tensor.bytes(), std::make_shared<Tensor>(tensor)}, std::move(origin)) {}

std::string StoredArray::digest() const {
  std::unique_lock lock(mutex_);
  if (digest_.empty()) {
    lock.unlock();
    read();
    page_out();
    lock.lock();
  }
  return digest_;
}

std::string StoredArray::key() const { return digest_of_parts({to_string(type_), digest()}); }

Tensor StoredArray::read() const {
  const Tensor tensor = decode_ ? decode_() : Tensor::borrow(type_, bytes_.span(), bytes_.owner());
  in_context(formatted("reading {}", origin_), [&] { page_in(bytes_); });
  const std::string found = digest_of(tensor.bytes());
  const std::lock_guard lock(mutex_);
  if (digest_.empty()) digest_ = found;
  if (found != digest_ || tensor.type() != type_) {
    fail(ErrorCode::corrupt_data,
         "{} does not match its checksum: it is damaged, or has changed since it was opened", origin_);
  }
  return tensor;
}

void StoredArray::page_out() const noexcept { hilo::page_out(bytes_); }

}  // namespace hilo::formats
