#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

namespace hilo {

/// Room for the short lists of one call, so that a call with few arguments does not allocate for them.
class Arena {
 public:
  Arena() noexcept : resource_(storage_.data(), storage_.size(), std::pmr::new_delete_resource()) {}

  /// An empty list with room for `capacity` items. It must not outlive the arena.
  template <class T>
  std::pmr::vector<T> list(std::size_t capacity) {
    std::pmr::vector<T> items(&resource_);
    items.reserve(capacity);
    return items;
  }

 private:
  alignas(std::max_align_t) std::array<std::byte, 512> storage_;
  std::pmr::monotonic_buffer_resource resource_;
};

}  // namespace hilo
