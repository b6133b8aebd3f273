// Operations that reach the host while the program runs. The program holds only names: each run binds its
// callbacks (`RunOptions`), and kernels belong to the process (`register_kernel`, `load_kernel`).
//
// Ordered calls, hooks and feeds happen in the order in which they were traced, whether or not their results
// are used. None of these has a derivative: give one with `custom_vjp`. `vmap` calls once for each member of
// the batch, or once in all if no operand is batched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hilo/by_name.hpp>
#include <hilo/options.hpp>
#include <hilo/value.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

struct CallbackOptions {
  /// What the host function reads with `HostCall::integer` and its like.
  Attributes config = {};
  /// Otherwise the call is pure: it may be dropped, merged with an equal one, or made beside others. A call
  /// with no results is always ordered.
  bool ordered = false;
};

/// Calls the run's callback of this name, which fills results of these types.
HILO_API Values callback(std::string_view name, const Operands& operands, const std::vector<Type>& results,
                         const CallbackOptions& options = {});

/// Shows arrays to the run's callback of this name. A run that binds none skips the call.
HILO_API void hook(std::string_view name, const Operands& operands, const Attributes& config = {});

/// Waits for the next item of `Run::infeed(channel)`, which must have these types.
HILO_API Values infeed(const std::vector<Type>& types, std::int64_t channel = 0, Site site = Site::here());
/// Adds one item to `Run::outfeed(channel)`.
HILO_API void outfeed(const Operands& item, std::int64_t channel = 0);

struct CustomCallOptions {
  /// As for a callback.
  Attributes config = {};
  bool ordered = false;
  /// For each operand and each result; empty for row-major.
  std::vector<Layout> operand_layouts = {};
  std::vector<Layout> result_layouts = {};
  /// From a result's position to that of the operand whose contents and memory it starts with.
  std::map<std::size_t, std::size_t> aliases = {};
  /// 4 for a C++ kernel or an XLA FFI handler. 1 to 3 are the untyped calls, which get `opaque`, not
  /// `config`.
  int api_version = 4;
  std::string opaque = {};
};

/// Calls the kernel that handles `target`, which is looked for when the program is compiled.
HILO_API Values custom_call(std::string_view target, const Operands& operands,
                            const std::vector<Type>& results, const CustomCallOptions& options = {});

}  // namespace hilo
