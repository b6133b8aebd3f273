#pragma once

namespace hilo {

/// A static that is never destroyed, because Hilo's threads and the host's own statics may use it during
/// exit.
template <class T>
class Immortal {
 public:
  T& operator*() const noexcept { return *value_; }
  T* operator->() const noexcept { return value_; }

 private:
  T* value_ = new T();
};

}  // namespace hilo
