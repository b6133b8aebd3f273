#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <new>
#include <vector>

namespace hilo {

/// Room for the short lists of one call, so that a call with few arguments does not allocate for them. The
/// standard's memory resources do the same through virtual calls, which show in the time of a small call.
class Arena {
 public:
  template <class T>
  struct Allocator {
    using value_type = T;
    T* allocate(std::size_t count) const { return static_cast<T*>(arena->take(count * sizeof(T[1]))); }
    void deallocate(T* items, std::size_t /*count*/) const noexcept {
      arena->give_back(static_cast<void*>(items));
    }
    bool operator==(const Allocator&) const = default;

    Arena* arena;
  };
  template <class T>
  using List = std::vector<T, Allocator<T>>;

  Arena() noexcept {}  // NOLINT(modernize-use-equals-default): `Arena{}` must not clear the storage.
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// An empty list with room for `capacity` items. It must not outlive the arena.
  template <class T>
  List<T> list(std::size_t capacity) {
    List<T> items(Allocator<T>{this});
    items.reserve(capacity);
    return items;
  }

 private:
  static constexpr std::size_t alignment = alignof(std::max_align_t);

  void* take(std::size_t size) {
    if (size >= storage_.size() - used_) return ::operator new(size);
    void* start = &storage_[used_];
    used_ += (size + alignment - 1) / alignment * alignment;
    return start;
  }

  void give_back(void* start) noexcept {
    const std::less<void*> is_before;
    if (is_before(start, storage_.begin()) || !is_before(start, storage_.end())) ::operator delete(start);
  }

  alignas(alignment) std::array<std::byte, 512> storage_;
  std::size_t used_ = 0;
};

}  // namespace hilo
