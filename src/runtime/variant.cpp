#include "runtime/variant.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/threads.hpp"

namespace hilo::detail {

using formats::ArgumentSource;

void Variant::compile() const {
  const WaitingScope waiting;
  const std::lock_guard lock(mutex_);
  if (is_compiled_) return;
  CompiledFunction made = fixed_ ? make_while_preparing() : make_();
  require_fit(made.function->signature());
  compiled_ = std::move(made);
  make_ = nullptr;
  is_compiled_.store(true, std::memory_order_release);
}

CompiledFunction Variant::make_while_preparing() const {
  const auto prepared = std::make_shared<Completion>();
  run_on_own_thread([this, prepared] { prepared->finish(failure_of([&] { fixed_->at_home(); })); });
  CompiledFunction made;
  const auto failure = failure_of([&] { made = make_(); });
  succeeds([&] { prepared->wait(); });
  if (failure) throw Error(*failure);
  prepared->wait();
  return made;
}

// Calls are checked against the caller's signature alone, and an engine may trust what it is given.
void Variant::require_fit(const Signature& engines_own) const {
  std::vector<Type> arguments;
  arguments.reserve(wiring_.arguments.size());
  for (const auto& [kind, number] : wiring_.arguments) {
    arguments.push_back(kind == ArgumentSource::Kind::caller  ? signature_.arguments.at(number).type
                        : kind == ArgumentSource::Kind::fixed ? fixed_->type(number)
                        : kind == ArgumentSource::Kind::token ? Type::token()
                                                              : Type(DType::i32));
  }
  bool fits =
      arguments == types_of(engines_own.arguments) && wiring_.results.size() == signature_.results.size();
  for (std::size_t i = 0; fits && i < wiring_.results.size(); ++i) {
    const std::size_t position = wiring_.results[i];
    fits = position < engines_own.results.size() &&
           engines_own.results[position].type == signature_.results[i].type;
  }
  if (!fits) {
    fail(ErrorCode::engine_failed, "the engine made a function of type {} for a program of type {}",
         engines_own, signature_);
  }
}

Signature Variant::compiled_signature() const {
  const Signature& engines_own = compiled().function->signature();
  Signature signature = signature_;
  for (Parameter& argument : signature.arguments) argument.aliased_result.reset();
  for (std::size_t i = 0; i < wiring_.arguments.size(); ++i) {
    const auto alias = engines_own.arguments[i].aliased_result;
    const auto result = std::ranges::find(wiring_.results, alias);
    if (wiring_.arguments[i].kind != ArgumentSource::Kind::caller || result == wiring_.results.end())
      continue;
    signature.arguments[wiring_.arguments[i].number].aliased_result = result - wiring_.results.begin();
  }
  return signature;
}

}  // namespace hilo::detail
