#include "kernels/fused/work.hpp"

#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/fail.hpp"
#include "core/spin_lock.hpp"

namespace hilo::kernels::fused {

struct alignas(64) Share::Range {
  SpinLock lock;
  Index first = 0;
  Index end = 0;
};

Index workers_for(const HostCall& call, double operations) {
  constexpr double least_for_one = 100'000;  // A few microseconds, which is what handing work over costs.
  if (operations < 2 * least_for_one) return 1;
  const auto threads = static_cast<double>(std::max<std::size_t>(call.thread_count(), 1));
  return static_cast<Index>(std::min(threads, operations / least_for_one));
}

std::optional<Index> Share::take() {
  Range& own = all_[own_];
  const auto take_first = [&] {
    const Index unit = own.first++;
    next_ = own.first < own.end ? std::optional(own.first) : std::nullopt;
    return unit;
  };
  if (const std::lock_guard lock(own.lock); own.first < own.end) return take_first();
  for (std::size_t distance = 1; distance < all_.size(); ++distance) {
    Range& other = all_[(own_ + distance) % all_.size()];
    std::unique_lock theirs(other.lock);
    if (other.first == other.end) continue;
    const Index middle = other.first + (other.end - other.first) / 2;
    const Index end = std::exchange(other.end, middle);
    theirs.unlock();
    const std::lock_guard lock(own.lock);
    own.first = middle;
    own.end = end;
    return take_first();
  }
  return std::nullopt;
}

void share_out(const HostCall& call, Index units, Index workers, const std::function<void(Share&)>& work) {
  const EvenSplit split(units, std::min(units, workers));
  std::vector<Share::Range> ranges(split.parts());
  for (Index i = 0; i < split.parts(); ++i) {
    ranges[i].first = split.first(i);
    ranges[i].end = split.first(i + 1);
  }
  call.parallel_for(ranges.size(), [&](std::size_t worker) {
    Share share(ranges, worker);
    work(share);
  });
}

void share_rows(const HostCall& call, Index rows, Index operations_per_row,
                const std::function<void(Index, Index)>& work) {
  constexpr Index operations_per_block = 100'000;
  const Index cost = std::max<Index>(operations_per_row, 1);
  const auto blocks = EvenSplit::at_most(rows, divide_up(operations_per_block, cost));
  const Index workers = workers_for(call, static_cast<double>(rows) * static_cast<double>(cost));
  share_out(call, blocks.parts(), workers, [&](Share& share) {
    while (const auto block = share.take()) work(blocks.first(*block), blocks.size(*block));
  });
}

float* thread_scratch(Index floats) {
  struct Free {
    void operator()(float* memory) const { std::free(memory); }
  };
  thread_local std::unique_ptr<float, Free> memory;
  thread_local Index capacity = 0;
  if (floats > capacity || !memory) {
    // Untouched pages cost nothing, and room to spare saves faulting again for a slightly larger call.
    const Index wanted = round_up(floats + floats / 2 + 1, Index{1} << 18);
    memory.reset();
    memory.reset(static_cast<float*>(std::aligned_alloc(64, wanted * sizeof(float))));
    if (!memory) fail(ErrorCode::out_of_memory, "cannot get {} bytes to work in", wanted * sizeof(float));
    capacity = wanted;
  }
  return memory.get();
}

}  // namespace hilo::kernels::fused
