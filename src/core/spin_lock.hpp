#pragma once

#include <atomic>
#include <thread>

namespace hilo {

/// A one-byte lock for a few instructions' work on the path of every call.
class SpinLock {
 public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace hilo
