// Large blocks of host memory that outlive a run, so that the next finds their pages in place. The process
// has one pool, which lets go of what has been idle for a while.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace hilo::pjrt {

/// Uninitialised memory for a result. It returns to the pool when its last holder lets go.
std::shared_ptr<std::byte> recycled_block(std::size_t size);

struct Workspace {
  std::vector<std::shared_ptr<std::byte>> blocks;
  std::size_t block_size = 0;
};

/// At least `count` blocks of at least `size` bytes. They return to the pool together and keep their order,
/// since a program touches only some, and always the same ones.
std::shared_ptr<const Workspace> recycled_workspace(std::size_t count, std::size_t size);

}  // namespace hilo::pjrt
