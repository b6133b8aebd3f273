// Keeping the reader's time and memory linear in the size of the file.
#pragma once

#include <cstdint>

#include "core/fail.hpp"
#include "ir/limits.hpp"

namespace hilo::ir::bytecode {

/// Bytecode states a string, a type or an attribute once and then refers to it, so a small file can stand for
/// a vast program. Whatever copies or walks a shared part pays for it here first, in bytes.
class Budget {
 public:
  explicit Budget(std::uint64_t file_size)
      : total_(limits::bytecode_expansion_base + limits::bytecode_expansion * file_size), left_(total_) {}

  void spend(std::uint64_t bytes) {
    if (bytes > left_) {
      fail(ErrorCode::invalid_argument, "the bytecode expands past its limit of {} bytes", total_);
    }
    left_ -= bytes;
  }

 private:
  std::uint64_t total_;
  std::uint64_t left_;
};

}  // namespace hilo::ir::bytecode
