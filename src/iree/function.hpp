#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/engine.hpp"
#include "iree/devices.hpp"
#include "iree/interface.hpp"

namespace hilo::iree {

/// One function of a .vmfb.
///
/// A context takes one call at a time, so runs that overlap get one each, and all are kept for later runs.
/// Another's module may have state, so it has one context and its runs take turns.
class ModuleFunction final : public engine::Function {
 public:
  /// Loads the module on `device` at once, so that code for another kind of device is refused here.
  ModuleFunction(const Devices& devices, std::size_t device, SharedBytes code, Interface interface);

  const Signature& signature() const noexcept override { return interface_.signature; }
  bool calls_host() const noexcept override { return !interface_.host_sites.empty(); }
  ExecutableMemory memory() const override;
  const SharedBytes& code() const noexcept override { return code_; }
  void run(const engine::Launch& launch) const override;

  /// For a module whose shapes are open: the function for arguments of these types. Else null. The shapes of
  /// the results are those that a run on zeros gives, and a later run that gives others fails.
  std::shared_ptr<const ModuleFunction> at_shapes(std::span<const Type> arguments, std::size_t device) const;

 private:
  std::unique_ptr<Context> make_context(std::size_t device) const;
  void invoke(const engine::Launch& launch, Context& context) const;

  const Devices& devices_;
  SharedBytes code_;
  Interface interface_;
  bool has_open_results_ = false;
  /// Its arguments and results are so small that a context may hold on to them.
  bool is_tiny_;
  std::shared_ptr<const Module> module_;

  mutable std::mutex turn_;
  mutable std::mutex idle_mutex_;
  /// By device.
  mutable std::vector<std::vector<std::unique_ptr<Context>>> idle_;
};

}  // namespace hilo::iree
