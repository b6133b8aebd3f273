// POSIX shared memory objects.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/bytes.hpp"

namespace hilo {

/// An object that this process made, mapped read-only. Its name goes with this, or when the process exits. If
/// the process is killed, the next one of the same user that makes a segment removes it.
class SharedSegment {
 public:
  SharedSegment(std::span<const std::byte> contents, unsigned permissions);
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  const std::string& name() const noexcept { return name_; }
  unsigned permissions() const noexcept { return permissions_; }
  std::span<const std::byte> bytes() const noexcept { return mapping_.span(); }

 private:
  std::string name_;
  unsigned permissions_;
  SharedBytes mapping_;
};

/// Maps the first `size` bytes of anybody's object, read-only.
SharedBytes map_shared_segment(std::string_view name, std::size_t size);

}  // namespace hilo
