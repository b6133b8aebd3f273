#pragma once

#include <cstddef>
#include <hilo/api.hpp>
#include <hilo/event.hpp>
#include <hilo/tensor.hpp>
#include <iosfwd>
#include <memory>
#include <span>
#include <vector>

namespace hilo {

class Device;
namespace detail {
class BufferState;
}

/// An immutable array on a device, possibly still being computed. Copies of a Buffer are the same buffer, and
/// any thread may use them. Reading waits for the contents, and throws if their computation failed.
class HILO_API Buffer {
 public:
  Buffer(const Buffer&) = default;
  Buffer& operator=(const Buffer&) = default;

  /// The type, size and device stay known after the buffer is freed.
  const Type& type() const noexcept;
  std::size_t byte_size() const { return type().byte_size(); }
  Device device() const;

  /// Ends when the contents are there.
  Event ready() const;

  /// A copy on the host.
  Tensor read() const;
  /// A copy of `count` elements from the `first`, in row-major order, as a tensor of rank 1.
  Tensor read(std::size_t first, std::size_t count) const;
  /// Fills the caller's memory with the bytes from `byte_offset` on.
  void read_into(std::span<std::byte> destination, std::size_t byte_offset = 0) const;
  /// Fills `destination`, a writable tensor of the buffer's type, in the background. Never blocks.
  Event read_async(Tensor destination) const;
  /// The contents, read-only, with no copy where the device's memory is the host's. The view stays valid and
  /// unchanged even if the buffer is then freed or donated.
  Tensor view() const;

  template <Element T>
  std::vector<T> to_vector() const {
    return view().to_vector<T>();
  }
  /// The value of a buffer with one element, of type `T`.
  template <Element T>
  T item() const {
    T value{};
    read_item(dtype_of<T>(), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// A copy on any device of any engine, made in the background. Never blocks.
  Buffer copy_to(const Device& device) const;

  /// Gives the memory back now, or when the runs and views that use it end. Any later use is an error.
  /// Returns false if the buffer was already freed or donated.
  bool free();
  bool is_freed() const noexcept;

 private:
  friend struct detail::Access;
  explicit Buffer(std::shared_ptr<detail::BufferState> state) : state_(std::move(state)) {}
  void read_item(DType dtype, std::span<std::byte> destination) const;

  std::shared_ptr<detail::BufferState> state_;
};

/// Waits, and prints the contents as a Tensor does. A freed buffer prints as such.
HILO_API std::ostream& operator<<(std::ostream& out, const Buffer& buffer);

}  // namespace hilo
