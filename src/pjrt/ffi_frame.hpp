// XLA's call frame, as a HostFrame.
#pragma once

#include <xla/ffi/api/c_api.h>

#include <forward_list>

#include "core/arena.hpp"
#include "engine/host_call.hpp"

namespace hilo::pjrt {

/// Throws the error, if there is one, and destroys it.
void check(const XLA_FFI_Api& table, XLA_FFI_Error* error);

/// "a.b" reaches into a dictionary.
std::optional<detail::HostAttribute> find_attribute(const XLA_FFI_Attrs& attributes, std::string_view name);

passes::HostCallLabel label_of(const XLA_FFI_CallFrame& frame);

/// The arrays are where XLA has them. The parallel work of a call that may wait goes to Hilo's threads.
class FfiFrame final : public detail::HostFrame {
 public:
  FfiFrame(const XLA_FFI_CallFrame& frame, detail::HostContext& of_run, passes::HostCallLabel called);

  /// For a call that may wait. It then refers only to attributes, which belong to the executable.
  void outlive_frame();

  std::optional<detail::HostAttribute> attribute(std::string_view name) const override {
    return find_attribute(attributes_, name);
  }
  std::size_t thread_count() const override;
  void schedule(std::function<void()> task) const override;

 private:
  template <class Change>
  void change_views(Change change) {
    for (InputView& view : operands_) change(view);
    for (OutputView& view : results_) change(view);
  }

  const XLA_FFI_Api& table_;
  XLA_FFI_ExecutionContext* execution_;
  XLA_FFI_Attrs attributes_;
  Arena arena_;
  std::forward_list<Dims> own_dims_;
  Arena::List<InputView> operands_;
  Arena::List<OutputView> results_;
};

}  // namespace hilo::pjrt
