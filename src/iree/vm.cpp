// Modules and their contexts.

#include "iree/extension.hpp"
#include "iree/runtime.hpp"

namespace hilo::iree {
namespace {

using python::integer;
using python::Name;
using python::Object;
using python::text;

SharedBytes aligned(const SharedBytes& code) {
  if (reinterpret_cast<std::uintptr_t>(code.span().data()) % Tensor::alignment == 0) return code;
  const auto memory = allocate_aligned(code.size());
  copy_bytes(code.span(), memory.get());
  return {{memory.get(), code.size()}, memory};
}

// One letter for each reference, as in "0rr_r", or 'v' for none.
std::string calling_convention(const Import& import) {
  const auto letters = [](std::size_t count) { return count == 0 ? "v" : std::string(count, 'r'); };
  return formatted("0{}_{}", letters(import.operand_count), letters(import.result_count));
}

// The extension passes the module's state first, and takes a single result bare.
Object call_import(const Import& import, std::vector<Object> passed) {
  std::vector<Array> operands;
  operands.reserve(passed.size());
  for (Object& reference : std::span(passed).subspan(1)) operands.emplace_back(std::move(reference));
  std::vector<Array> results;
  {
    const python::Unlock unlock;
    results = import.body(operands);
  }
  if (results.size() == 1) return results.front().reference().copy();
  std::vector<Object> references;
  references.reserve(results.size());
  for (const Array& result : results) references.push_back(result.reference().copy());
  return python::list(references);
}

Object module_of_imports(const Context::Entry& entry) {
  const Object no_state = python::function([](const std::vector<Object>&) { return python::none(); });
  const Object interface = extension().module.call("PyModuleInterface", text(entry.import_module), no_state);
  for (const Import& import : entry.imports) {
    interface.call("export", text(import.name), text(calling_convention(import)),
                   python::function([import](std::vector<Object> passed) {
                     return call_import(import, std::move(passed));
                   }));
  }
  return interface.call("create");
}

}  // namespace

Module::Module(const SharedBytes& code)
    : code_(aligned(code)), module_(in_python([&](const Object& runtime) {
        // The callback keeps the bytes for as long as the runtime has the module.
        const Object on_end =
            python::function([kept = code_](const std::vector<Object>&) { return python::none(); });
        return runtime.attribute("VmModule")
            .call("wrap_buffer", extension().instance, python::memory_view(code_.span()), on_end);
      })) {}

Context::Context(const Device& device, const Module& module, const Entry& entry)
    : device_(device), has_fences_(entry.has_fences) {
  in_python([&](const Object& runtime) {
    std::vector<Object> modules;
    modules.push_back(device.hal_module_.copy());
    if (!entry.imports.empty()) modules.push_back(module_of_imports(entry));
    modules.push_back(module.module_.copy());
    context_ = runtime.call("VmContext", extension().instance, python::list(modules));
    function_ = module.module_.call("lookup_function", text(entry.function));
  });
}

void Context::invoke(std::span<const Array* const> arguments, std::span<Array> results) const {
  in_python([&](const Object& runtime) {
    // Interning takes no lock but the interpreter's, so no thread can wait here while it holds that.
    static const Name make_list("VmVariantList");
    static const Name push("push_ref");
    static const Name invoke("invoke");
    static const Name get("get_as_ref");

    const Object inputs = runtime.call(make_list, integer(std::ssize(arguments)));
    for (const Array* argument : arguments) inputs.call(push, argument->reference());
    Object done;
    if (has_fences_) {
      const Object semaphore = device_.device_.call("create_semaphore", integer(0));
      done = runtime.attribute("HalFence").call("create_at", semaphore, integer(1));
      inputs.call(push, runtime.call("HalFence", integer(0)));
      inputs.call(push, done);
    }
    const Object outputs = runtime.call(make_list, integer(std::ssize(results)));
    context_.call(invoke, function_, inputs, outputs);
    if (done) done.call("wait");
    for (std::int64_t i = 0; Array & result : results) result = Array(outputs.call(get, integer(i++)));
  });
}

}  // namespace hilo::iree
