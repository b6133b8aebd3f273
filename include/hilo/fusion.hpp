#pragma once

#include <hilo/api.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <string>
#include <vector>

namespace hilo {

/// One call of a fused CPU kernel. The words are for people to read, and later releases may add others.
struct FusedCall {
  /// Such as "linear", "attention" or "layer_norm".
  std::string kernel;
  /// Such as "16x384 by 384x1536".
  std::string sizes;
  /// What else the call does, such as "bias" and "gelu".
  std::vector<std::string> parts = {};
};

/// The work that Hilo's own kernels would take over from XLA on this processor, in the order of the program.
/// Nothing is compiled. Symbolic dimensions have the sizes of the first of `options.shapes`, and any that it
/// leaves open is 16. A bundle keeps its function and precision, and by default its first shape.
HILO_API std::vector<FusedCall> fused_calls(const Program& program, const CompileOptions& options = {});

}  // namespace hilo
