#include "iree/function.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "core/fail.hpp"
#include "iree/host_calls.hpp"
#include "iree/installation.hpp"
#include "iree/memory.hpp"

namespace hilo::iree {
namespace {

const ArrayMemory* memory_of(const engine::Input& input) {
  return static_cast<const ArrayMemory*>(input.memory);
}

// IREE gives an argument back, or a part of one, without copying it.
bool lies_in_lent_memory(const ArrayMemory& result, std::span<const engine::Input> inputs) {
  return std::ranges::any_of(inputs, [&](const engine::Input& input) {
    const ArrayMemory* lent = memory_of(input);
    if (lent == nullptr || !lent->is_lent()) return false;
    const auto distance = reinterpret_cast<std::uintptr_t>(result.host_bytes()) -
                          reinterpret_cast<std::uintptr_t>(lent->host_bytes());
    return distance < lent->type().byte_size();
  });
}

std::size_t total_size(std::span<const Type> types) {
  std::size_t size = 0;
  for (const Type& type : types) size += type.byte_size();
  return size;
}

bool are_tiny(std::span<const Type> types) {
  constexpr std::size_t most_bytes = std::size_t{16} << 10;
  return std::ranges::all_of(types, &Type::is_static) && total_size(types) <= most_bytes;
}

}  // namespace

ModuleFunction::ModuleFunction(const Devices& devices, std::size_t device, SharedBytes code,
                               Interface interface)
    : devices_(devices),
      code_(std::move(code)),
      interface_(std::move(interface)),
      is_tiny_(are_tiny(interface_.passed_arguments) && are_tiny(interface_.passed_results)),
      module_(std::make_shared<Module>(code_)),
      idle_(devices.descriptions().size()) {
  idle_[device].push_back(make_context(device));
}

std::unique_ptr<Context> ModuleFunction::make_context(std::size_t device) const {
  const Device& opened = devices_[device];
  try {
    const RunScope no_run(nullptr);
    return std::make_unique<Context>(
        opened, *module_,
        Context::Entry{interface_.function, interface_.has_fences, std::string(import_module),
                       imports_for(interface_.host_sites, opened)});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    fail(ErrorCode::unsupported,
         "the module does not load on the driver {} of IREE {}; it may be compiled for another device, or by "
         "another release. IREE says: {}",
         devices_.driver(), pinned_release(), error.cause());
  }
}

std::shared_ptr<const ModuleFunction> ModuleFunction::at_shapes(std::span<const Type> arguments,
                                                                std::size_t device) const {
  const bool has_open_results = !std::ranges::all_of(interface_.passed_results, &Type::is_static);
  if (!has_open_results && std::ranges::all_of(interface_.passed_arguments, &Type::is_static)) return nullptr;

  Interface fitted = interface_;  // Only another's module has open shapes, so it has no tokens.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    fitted.signature.arguments[i].type = fitted.passed_arguments[i] = arguments[i];
  }
  if (has_open_results) {
    std::vector<Array> zeros;
    zeros.reserve(arguments.size());
    std::vector<const Array*> passed;
    for (const Type& type : arguments) {
      passed.push_back(&zeros.emplace_back(devices_[device].place(Tensor::zeros(type), type)));
    }
    std::vector<Array> results(fitted.passed_results.size());
    make_context(device)->invoke(passed, results);
    for (std::size_t i = 0; Type & type : fitted.passed_results) {
      fitted.signature.results[i].type = type = Type(type.dtype(), results[i].dims());
      ++i;
    }
  }
  auto function = std::make_shared<ModuleFunction>(devices_, device, code_, std::move(fitted));
  function->has_open_results_ = has_open_results;
  return function;
}

ExecutableMemory ModuleFunction::memory() const {
  return {.code = code_.size(),
          .arguments = total_size(interface_.passed_arguments),
          .results = total_size(interface_.passed_results)};
}

void ModuleFunction::run(const engine::Launch& launch) const {
  std::unique_lock turn(turn_, std::defer_lock);
  if (!interface_.is_hilos) turn.lock();

  auto& idle = idle_[launch.device];
  std::unique_lock lock(idle_mutex_);
  std::unique_ptr<Context> context;
  if (!idle.empty()) {
    context = std::move(idle.back());
    idle.pop_back();
  }
  lock.unlock();
  if (!context) context = make_context(launch.device);

  const auto put_back = [&] {
    lock.lock();
    idle.push_back(std::move(context));
  };
  try {
    invoke(launch, *context);
  } catch (...) {
    put_back();
    throw;
  }
  put_back();
}

void ModuleFunction::invoke(const engine::Launch& launch, Context& context) const {
  Arena arena;
  auto arguments = arena.list<const Array*>(launch.inputs.size());
  std::vector<Array> views;
  bool has_lent_memory = false;
  for (const engine::Input& input : launch.inputs) {
    const ArrayMemory* memory = memory_of(input);
    if (memory == nullptr) continue;
    has_lent_memory = has_lent_memory || memory->is_lent();
    const Type& wanted = interface_.passed_arguments[arguments.size()];
    if (memory->type() == wanted) {
      arguments.push_back(&memory->array());
    } else {
      views.reserve(launch.inputs.size());
      arguments.push_back(&views.emplace_back(memory->array().viewed_as(wanted)));
    }
  }

  auto results = arena.list<Array>(0);
  results.resize(interface_.passed_results.size());
  const RunScope scope(launch.host);
  context.invoke(arguments, results, is_tiny_ && !has_lent_memory);

  for (std::size_t i = 0; has_open_results_ && i < results.size(); ++i) {
    if (std::ranges::equal(results[i].dims(), interface_.passed_results[i].dims())) continue;
    fail(ErrorCode::unsupported,
         "the shape of result {} depends on the arguments' values, which Hilo does not allow", i);
  }
  const Device& device = context.device();
  for (std::size_t i = 0, next = 0; i < launch.outputs.size(); ++i) {
    if (interface_.signature.results[i].type.is_token()) continue;
    auto result = std::make_unique<ArrayMemory>(device, std::move(results[next]),
                                                interface_.passed_results[next], module_);
    ++next;
    if (lies_in_lent_memory(*result, launch.inputs))
      result = std::make_unique<ArrayMemory>(device, result->clone(), false);
    launch.outputs[i] = std::move(result);
  }
}

}  // namespace hilo::iree
