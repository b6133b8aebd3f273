#include "pjrt/block_pool.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include "core/alarm.hpp"
#include "core/bytes.hpp"
#include "core/completion.hpp"
#include "core/immortal.hpp"

namespace hilo::pjrt {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto longest_idle = std::chrono::seconds(30);
// When no block fits a result, the others are kept only up to this size.
constexpr std::size_t most_unfit_bytes = std::size_t{256} << 20;

/// Sets of blocks that no run is using, the most recently used first.
class Shelf {
 public:
  struct Item {
    Workspace memory;
    Clock::time_point since = {};
  };
  /// A list, so that an item moves in and out with no allocation.
  using Items = std::list<Item>;

  /// The first that `fits`, or else an empty one.
  template <class Fits>
  Items take(const Fits& fits) {
    Items taken;
    Items dropped;  // Freed after the lock is released.
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find_if(idle_, fits, &Item::memory); found != idle_.end()) {
      taken.splice(taken.end(), idle_, found);
      return taken;
    }
    std::size_t kept = 0;
    drop_from([&](const Item& item) { return (kept += item.memory.block_size) > most_unfit_bytes; }, dropped);
    return Items(1);
  }

  /// Gives the item back when the last copy of the pointer goes.
  std::shared_ptr<const Workspace> lend(Items taken) {
    const Workspace* memory = &taken.front().memory;
    return {memory, [this, held = std::move(taken)](const Workspace*) mutable { put_back(held); }};
  }

 private:
  template <class Starts>
  void drop_from(const Starts& starts, Items& dropped) {
    dropped.splice(dropped.end(), idle_, std::ranges::find_if(idle_, starts), idle_.end());
  }

  void put_back(Items& items) noexcept {
    const std::lock_guard lock(mutex_);
    items.front().since = Clock::now();
    idle_.splice(idle_.begin(), items);
    if (!sweep_) schedule_sweep();
  }

  void schedule_sweep() noexcept {
    failure_of([&] { sweep_.emplace(idle_.back().since + longest_idle, [this] { sweep(); }); });
  }

  void sweep() {
    Items dropped;
    const std::lock_guard lock(mutex_);
    drop_from([](const Item& item) { return item.since + longest_idle <= Clock::now(); }, dropped);
    sweep_.reset();
    if (!idle_.empty()) schedule_sweep();
  }

  std::mutex mutex_;
  Items idle_;
  std::optional<Alarm> sweep_;
};

}  // namespace

std::shared_ptr<std::byte> recycled_block(std::size_t size) {
  static Immortal<Shelf> shelf;
  Shelf::Items taken = shelf->take(
      [&](const Workspace& idle) { return idle.block_size >= size && idle.block_size - size <= size / 4; });
  Workspace& memory = taken.front().memory;
  if (memory.blocks.empty()) memory = {{allocate_aligned(size)}, size};
  std::byte* bytes = memory.blocks.front().get();
  return {shelf->lend(std::move(taken)), bytes};
}

std::shared_ptr<const Workspace> recycled_workspace(std::size_t count, std::size_t size) {
  static Immortal<Shelf> shelf;
  Shelf::Items taken = shelf->take([](const Workspace&) { return true; });
  Workspace& memory = taken.front().memory;
  if (memory.block_size < size) memory = {{}, size};
  while (memory.blocks.size() < count) memory.blocks.push_back(allocate_aligned(memory.block_size));
  return shelf->lend(std::move(taken));
}

}  // namespace hilo::pjrt
