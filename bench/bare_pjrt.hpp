// The floor for a call: the PJRT C API used directly, with no checks and nothing of Hilo's in the way.
#pragma once

#include <pjrt_c_api.h>

#include <hilo/tensor.hpp>
#include <string>
#include <vector>

namespace hilo::bench {

class BarePjrt {
 public:
  /// Nothing is ever destroyed. `disabled_passes` is XLA's option of that name.
  BarePjrt(const std::string& plugin, std::string module, const std::vector<Tensor>& arguments,
           const std::string& disabled_passes);

  /// Runs a program with one f32 result, waits, and reads its first element by pointer.
  float call();

 private:
  void check(PJRT_Error* error) const;

  const PJRT_Api* api_;
  PJRT_LoadedExecutable* executable_;
  std::vector<PJRT_Buffer*> arguments_;
};

}  // namespace hilo::bench
