// A hash table for the loops that visit every value of a program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace hilo::ir {

/// Maps addresses to numbers, all 0 at first. Unlike std::unordered_map, it does not allocate for each entry.
class PointerMap {
 public:
  std::size_t operator[](const void* key) const { return slots_[find(key)].number; }

  /// `key` must not be null.
  void set(const void* key, std::size_t number) {
    Slot& slot = slots_[find(key)];
    if (slot.key == nullptr) ++size_;
    slot = {key, number};
    if (2 * size_ > slots_.size()) reserve(2 * size_);
  }

  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    while ((std::size_t{1} << bits_) < 2 * count) ++bits_;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::size_t{1} << bits_))) {
      if (slot.key != nullptr) slots_[find(slot.key)] = slot;
    }
  }

 private:
  struct Slot {
    const void* key = nullptr;
    std::size_t number = 0;
  };

  std::size_t find(const void* key) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::size_t index = reinterpret_cast<std::uintptr_t>(key) * golden_ratio >> (64 - bits_);
    while (slots_[index].key != key && slots_[index].key != nullptr)
      index = (index + 1) & (slots_.size() - 1);
    return index;
  }

  int bits_ = 4;
  std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << bits_);
  std::size_t size_ = 0;
};

}  // namespace hilo::ir
