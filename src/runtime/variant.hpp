#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "runtime/compile_cache.hpp"
#include "runtime/fixed_arguments.hpp"
#include "runtime/lowering.hpp"

namespace hilo::detail {

/// One function at static shapes. Its types are known at once, so that a submitted call has results to give;
/// its code and its weights are made ready by the first that needs it.
class Variant {
 public:
  Variant(Signature signature, formats::Wiring wiring, std::function<CompiledFunction()> make,
          std::unique_ptr<const FixedArguments> fixed = nullptr, bool is_fused = false)
      : signature_(std::move(signature)),
        wiring_(std::move(wiring)),
        fixed_(std::move(fixed)),
        is_fused_(is_fused),
        make_(std::move(make)) {}

  /// The caller's view.
  const Signature& signature() const noexcept { return signature_; }
  const formats::Wiring& wiring() const noexcept { return wiring_; }
  /// Null if the wiring has no fixed argument.
  const FixedArguments* fixed() const noexcept { return fixed_.get(); }
  bool is_fused() const noexcept { return is_fused_; }

  /// May compile. After a failure, the next call tries again.
  const CompiledFunction& compiled() const {
    if (!is_compiled_.load(std::memory_order_acquire)) compile();
    return compiled_;
  }

  /// True also while there is no code to tell from.
  bool may_call_host() const noexcept {
    return !is_compiled_.load(std::memory_order_acquire) || compiled_.function->calls_host();
  }

  /// The signature with the aliases that the compiler settled on.
  Signature compiled_signature() const;

 private:
  void compile() const;
  CompiledFunction make_while_preparing() const;
  void require_fit(const Signature& engines_own) const;

  Signature signature_;
  formats::Wiring wiring_;
  std::unique_ptr<const FixedArguments> fixed_;
  bool is_fused_;
  mutable std::mutex mutex_;
  mutable std::function<CompiledFunction()> make_;
  mutable CompiledFunction compiled_;
  mutable std::atomic<bool> is_compiled_ = false;
};

}  // namespace hilo::detail
