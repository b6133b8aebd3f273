// From a Program to an Executable, and from that to a bundle.

#include <algorithm>
#include <hilo/device.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/threads.hpp"
#include "runtime/access.hpp"
#include "runtime/executable_state.hpp"
#include "runtime/program_state.hpp"

namespace hilo {
namespace {

using detail::Access;
using detail::CompiledFunction;
using detail::Variant;

// A bundle's options hold wherever the caller gives none.
CompileOptions merged(CompileOptions given, CompileOptions stored) {
  given.xla.merge(stored.xla);
  given.argument_layouts.merge(stored.argument_layouts);
  given.portable = given.portable || stored.portable;
  return given;
}

std::optional<CompiledFunction> load_bundled(const formats::Bundle& bundle, engine::Engine& engine,
                                             const engine::CompileRequest& request) {
  const CompileOptions& options = request.options;
  if (options.xla != bundle.options.xla || options.argument_layouts != bundle.options.argument_layouts)
    return {};
  for (const formats::BundledExecutable& executable : bundle.executables) {
    const engine::Target target = engine.target(request.device);
    const Precompiled& needs = executable.description;
    if (needs.engine != target.engine || needs.engine_build != target.build ||
        !std::ranges::includes(target.features, needs.features)) {
      continue;
    }
    CompiledFunction loaded{nullptr, executable.fingerprint};
    run_on_large_stack([&] { loaded.function = engine.load(executable.code, request); });
    return loaded;
  }
  return std::nullopt;
}

// Tokens only order a program's own effects, so the caller neither passes nor receives them.
Variant without_tokens(CompiledFunction compiled) {
  const Signature& own = compiled.function->signature();
  Variant variant{std::move(compiled), {}, {}, {}};
  auto& [arguments, results] = variant.signature;
  std::vector<std::optional<std::size_t>> result_places;
  for (const Parameter& result : own.results) {
    result_places.push_back(result.type.is_token() ? std::nullopt : std::optional(results.size()));
    if (result.type.is_token()) continue;
    variant.result_sources.push_back(result_places.size() - 1);
    results.push_back(result);
  }
  for (Parameter argument : own.arguments) {
    variant.argument_sources.push_back(argument.type.is_token() ? std::nullopt
                                                                : std::optional(arguments.size()));
    if (argument.type.is_token()) continue;
    if (argument.aliased_result) argument.aliased_result = result_places.at(*argument.aliased_result);
    arguments.push_back(std::move(argument));
  }
  return variant;
}

formats::Bundle bundle_of(const detail::ExecutableState& state) {
  const Variant& variant = state.variant;
  auto executable = bundled(variant.compiled, state.device->engine.target(state.device->index));
  if (executable.code.empty()) fail(ErrorCode::unsupported, "the engine cannot serialise this program");
  executable.description.signature = variant.signature;
  return {Access::state(state.program)->bundle.program, state.options, {std::move(executable)}};
}

}  // namespace

Executable Device::compile(const Program& program, const CompileOptions& options) const {
  return in_context(formatted("compiling {} for {}", in_quotes(program.name()), uri()), [&] {
    const formats::Bundle& bundle = Access::state(program)->bundle;
    const engine::CompileRequest request{bundle.program, merged(options, bundle.options), state_->index};
    auto compiled = load_bundled(bundle, state_->engine, request);
    return Access::make<Executable>(std::make_shared<detail::ExecutableState>(
        detail::ExecutableState{state_, program, request.options,
                                without_tokens(compiled ? *compiled : state_->cache.get(request))}));
  });
}

const Signature& Executable::signature() const noexcept { return state_->variant.signature; }

Device Executable::device() const { return Access::make<Device>(state_->device); }

std::string Executable::fingerprint() const { return state_->variant.compiled.fingerprint; }

ExecutableMemory Executable::memory() const { return state_->variant.compiled.function->memory(); }

std::vector<std::byte> Executable::serialize() const {
  std::vector<std::byte> file;
  write_bundle(bundle_of(*state_), [&](std::span<const std::byte> bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  });
  return file;
}

void Executable::save(const std::filesystem::path& path) const {
  const formats::Bundle bundle = bundle_of(*state_);
  AtomicFile file(path);
  write_bundle(bundle, [&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace hilo
