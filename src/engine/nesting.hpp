#pragma once

#include <utility>

namespace hilo::detail {

/// States, for the life of this object, how many callbacks this thread's work is inside.
class NestingScope {
 public:
  static constexpr int inside_kernel = -1;

  explicit NestingScope(int depth) noexcept : earlier_(std::exchange(current_, depth)) {}
  NestingScope(const NestingScope&) = delete;
  NestingScope& operator=(const NestingScope&) = delete;
  ~NestingScope() { current_ = earlier_; }

  static int current() noexcept { return current_; }

 private:
  static inline thread_local int current_ = 0;
  int earlier_;
};

}  // namespace hilo::detail
