// The names that a text defines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace hilo::ir::text {

/// A hash table that forgets in the order in which scopes end. It does not allocate for each entry, nor own
/// its names.
template <class Meaning>
class NameTable {
 public:
  std::size_t size() const { return entries_.size(); }

  /// Null if there is none. Adding a name invalidates the pointer.
  const Meaning* find(std::string_view name) const {
    const Slot& slot = slots_[place_of(name, hash_of(name))];
    return slot.number == 0 ? nullptr : &entries_[slot.number - 1].meaning;
  }

  /// False, with nothing changed, if the name is taken.
  bool add(std::string_view name, const Meaning& meaning) {
    const std::uint32_t hash = hash_of(name);
    if (slots_[place_of(name, hash)].number != 0) return false;
    entries_.push_back({name, hash, meaning});
    std::size_t placed = size() - 1;
    if (2 * size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), {});
      placed = 0;
    }
    for (; placed < size(); ++placed) {
      slot_of(entries_[placed]) = {entries_[placed].hash, static_cast<std::uint32_t>(placed + 1)};
    }
    return true;
  }

  /// Forgets all but the first `count`. No search has had to pass the newest entry, so its slot can be
  /// emptied.
  void truncate(std::size_t count) {
    for (; size() > count; entries_.pop_back()) slot_of(entries_.back()) = {};
  }

 private:
  struct Entry {
    std::string_view name;
    std::uint32_t hash;
    Meaning meaning;
  };
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = 0;  // Of the entry, counted from 1.
  };

  static std::uint32_t hash_of(std::string_view name) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  }
  Slot& slot_of(const Entry& entry) { return slots_[place_of(entry.name, entry.hash)]; }

  std::size_t place_of(std::string_view name, std::uint32_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      const Slot& slot = slots_[place];
      if (slot.number == 0 || (slot.hash == hash && entries_[slot.number - 1].name == name)) return place;
    }
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace hilo::ir::text
