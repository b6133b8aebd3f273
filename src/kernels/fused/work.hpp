// Dividing a kernel's work among threads, and the memory that each works in.
#pragma once

#include <algorithm>
#include <array>
#include <hilo/host_call.hpp>
#include <optional>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {

constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }
constexpr Index round_up(Index count, Index unit) { return divide_up(count, unit) * unit; }

/// Consecutive parts whose sizes differ by at most 1, the larger first.
class EvenSplit {
 public:
  EvenSplit(Index total, Index parts)
      : parts_(parts), least_(parts > 0 ? total / parts : 0), larger_parts_(total - least_ * parts) {}
  static EvenSplit at_most(Index total, Index part_size) { return {total, divide_up(total, part_size)}; }

  Index parts() const { return parts_; }
  Index first(Index part) const { return part * least_ + std::min(part, larger_parts_); }
  Index size(Index part) const { return least_ + (part < larger_parts_ ? 1 : 0); }

 private:
  Index parts_;
  Index least_;
  Index larger_parts_;
};

/// How many threads are worth using for this many operations on single numbers.
Index workers_for(const HostCall& call, double operations);

/// One worker's part of the numbered units of a kernel. It starts as a run of neighbours, so that what was
/// prepared for one unit serves the next, and the next can be fetched early. A worker whose part is empty
/// takes half of another's, so a thread that starts late or never delays nothing.
class Share {
 public:
  struct Range;
  Share(std::span<Range> all, std::size_t own) : all_(all), own_(own) {}

  std::optional<Index> take();
  /// What `take` would have given next, when it last returned.
  std::optional<Index> next() const { return next_; }

 private:
  std::span<Range> all_;
  std::size_t own_;
  std::optional<Index> next_;
};

/// Calls `work` once for each worker. Together they take every unit once.
void share_out(const HostCall& call, Index units, Index workers, const std::function<void(Share&)>& work);

/// Calls `work(first, count)` for blocks that cover all the rows.
void share_rows(const HostCall& call, Index rows, Index operations_per_row,
                const std::function<void(Index, Index)>& work);

/// This thread's own memory, aligned to 64 bytes and valid until it asks again. The thread keeps it, so its
/// pages fault only once.
float* thread_scratch(Index floats);

/// That memory as several arrays of floats.
template <std::size_t Count>
std::array<float*, Count> thread_scratch(const Index (&sizes)[Count]) {
  std::array<Index, Count + 1> starts{};
  for (std::size_t i = 0; i < Count; ++i) starts[i + 1] = starts[i] + round_up(sizes[i], panel_columns);
  float* all = thread_scratch(starts.back());
  std::array<float*, Count> arrays{};
  for (std::size_t i = 0; i < Count; ++i) arrays[i] = all + starts[i];
  return arrays;
}

}  // namespace hilo::kernels::fused
