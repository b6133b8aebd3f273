#include "kernels/legacy.hpp"

#include <optional>
#include <string>

#include "core/arena.hpp"
#include "core/fail.hpp"
#include "kernels/registry.hpp"
#include "passes/host_call_form.hpp"

namespace hilo::kernels {

void call_legacy(HostCall& call) {
  void* address = find_native(call.name(), "cpu");
  if (address == nullptr) fail(ErrorCode::not_found, "no handler is loaded for it; call load_kernel first");

  Arena arena;
  auto inputs = arena.list<const void*>(call.operands().size());
  for (const InputView& operand : call.operands()) inputs.push_back(operand.bytes().data());
  auto outputs = arena.list<void*>(call.results().size());
  for (const OutputView& result : call.results()) outputs.push_back(result.bytes().data());
  void* output = outputs.size() == 1 ? outputs.front() : static_cast<void*>(outputs.data());

  // XlaCustomCallStatus, as the XlaCustomCallStatusSetFailure that a library links in writes to it.
  std::optional<std::string> failure;
  const std::int64_t version = call.integer(passes::legacy_version_attribute);
  if (version <= 1) {
    reinterpret_cast<void (*)(void*, const void**)>(address)(output, inputs.data());
  } else if (version == 2) {
    reinterpret_cast<void (*)(void*, const void**, void*)>(address)(output, inputs.data(), &failure);
  } else {
    const std::string_view opaque = call.has_attribute("backend_config") ? call.text("backend_config") : "";
    reinterpret_cast<void (*)(void*, const void**, const char*, std::size_t, void*)>(address)(
        output, inputs.data(), opaque.data(), opaque.size(), &failure);
  }
  if (failure) throw Error(ErrorCode::callback_failed, *failure);
}

}  // namespace hilo::kernels
