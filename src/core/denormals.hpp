#pragma once

#include <cstdint>

namespace hilo {

/// Sets whether this thread's arithmetic flushes denormal numbers to zero, for the life of this object.
class DenormalScope {
 public:
  explicit DenormalScope(bool flushes) noexcept
      : earlier_(read()), wanted_(flushes ? earlier_ | flush_bits : earlier_ & ~flush_bits) {
    if (wanted_ != earlier_) write(wanted_);
  }
  DenormalScope(const DenormalScope&) = delete;
  DenormalScope& operator=(const DenormalScope&) = delete;
  ~DenormalScope() {
    if (wanted_ != earlier_) write(earlier_);
  }

  static bool is_flushing() noexcept { return (read() & flush_bits) != 0; }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush_bits = 0x8040;  // FTZ and DAZ in MXCSR.
  static std::uint64_t read() noexcept { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t mode) noexcept { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1 << 24;  // FZ in FPCR.
  static std::uint64_t read() noexcept {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() noexcept { return 0; }
  static void write(std::uint64_t /*mode*/) noexcept {}
#endif

  std::uint64_t earlier_;
  std::uint64_t wanted_;
};

}  // namespace hilo
