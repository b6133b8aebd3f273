// Calling an Executable, at once or in the background.

#include <algorithm>
#include <hilo/executable.hpp>

#include "core/arena.hpp"
#include "core/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/background_task.hpp"
#include "runtime/buffer_state.hpp"
#include "runtime/executable_state.hpp"

namespace hilo {
namespace {

using detail::Access;
using detail::BufferState;
using detail::Completion;
using detail::Contents;
using detail::DeviceState;
using detail::ExecutableState;
using detail::Variant;

const Buffer& buffer_of(const Buffer& buffer) { return buffer; }
const Buffer& buffer_of(const Argument& argument) { return argument.buffer; }
bool is_donated(const Buffer& /*buffer*/) { return false; }
bool is_donated(const Argument& argument) { return argument.donated; }

// With no other holder, nobody can make one. The copy's release orders their last reads before our writes.
bool is_only_holder(const std::shared_ptr<Contents>& contents) {
  return contents.use_count() == 1 && std::shared_ptr(contents).use_count() == 2;
}

/// One call whose arguments have been checked and taken.
class Call {
 public:
  /// `Passed` is Buffer or Argument. Nothing is consumed if it throws.
  template <class Passed>
  Call(const ExecutableState& executable, std::span<const Passed> arguments)
      : executable_(executable), variant_(executable.variant), held_(arena_.list<Held>(arguments.size())) {
    const auto& expected = variant_.signature.arguments;
    if (arguments.size() != expected.size()) {
      fail(ErrorCode::invalid_argument, "the program takes {}, but got {}; its type is {}",
           counted(expected.size(), "argument"), arguments.size(), variant_.signature);
    }
    const bool follows_arguments = executable.options.portable && !arguments.empty();
    const auto& first_device =
        follows_arguments ? Access::state(buffer_of(arguments[0]))->device() : executable.device;
    device_ = &first_device->engine == &executable.device->engine ? first_device : executable.device;

    std::size_t donations = 0;
    for (const Passed& argument : arguments) {
      hold(*Access::state(buffer_of(argument)), is_donated(argument));
      donations += is_donated(argument) ? 1 : 0;
    }
    if (donations > 1) refuse_repeated_donations();
    for (const Passed& argument : arguments) {
      if (is_donated(argument)) Access::state(buffer_of(argument))->release(BufferState::Fate::donated);
    }
  }

  const Variant& variant() const noexcept { return variant_; }
  const std::shared_ptr<DeviceState>& device() const noexcept { return device_; }

  std::vector<std::shared_ptr<Completion>> pending_arguments() const {
    std::vector<std::shared_ptr<Completion>> pending;
    for (const Held& held : held_) {
      if (held.contents->pending) pending.push_back(held.contents->pending);
    }
    return pending;
  }

  /// Waits for the arguments, runs, and gives `take` each of the caller's results with its position.
  template <class Take>
  void run(const Take& take) {
    auto inputs = arena_.list<engine::Input>(variant_.argument_sources.size());
    for (const auto& source : variant_.argument_sources)
      inputs.push_back(source ? input(*source) : engine::Input{});

    const engine::Function& function = *variant_.compiled.function;
    auto outputs = arena_.list<std::unique_ptr<engine::Memory>>(0);
    outputs.resize(function.signature().results.size());
    try {
      function.run({device_->index, inputs, outputs});
    } catch (const std::exception&) {
      throw current_error().within(formatted("running {}", in_quotes(executable_.program.name())));
    }
    held_.clear();  // First, so that memory which was reused is never counted twice.
    for (std::size_t i = 0; i < variant_.result_sources.size(); ++i) {
      take(i, std::move(outputs[variant_.result_sources[i]]));
    }
  }

 private:
  struct Held {
    std::shared_ptr<Contents> contents;
    bool is_donated;
  };

  std::string name_of(std::size_t position) const {
    const std::string& name = variant_.signature.arguments[position].name;
    return formatted("argument {}{}", position, name.empty() ? "" : formatted(" ({})", in_quotes(name)));
  }

  // The CPU plugin itself checks only the size in bytes.
  void hold(const BufferState& buffer, bool donated) {
    const std::size_t position = held_.size();
    const Type& expected = variant_.signature.arguments[position].type;
    if (buffer.type() != expected) {
      fail(ErrorCode::invalid_argument, "{}: expected {}, but got {}", name_of(position), expected,
           buffer.type());
    }
    if (buffer.device() != device_) {
      fail(ErrorCode::invalid_argument,
           "{}: expected a buffer on {}, but got one on {}; move it with copy_to", name_of(position),
           device_->uri, buffer.device()->uri);
    }
    try {
      held_.push_back({buffer.contents(), donated});
    } catch (const Error& error) {
      throw error.within(name_of(position));
    }
  }

  void refuse_repeated_donations() {
    auto donated = arena_.list<std::pair<const Contents*, std::size_t>>(held_.size());
    for (std::size_t i = 0; i < held_.size(); ++i) {
      if (held_[i].is_donated) donated.emplace_back(held_[i].contents.get(), i);
    }
    std::ranges::sort(donated);
    const auto twice = std::ranges::adjacent_find(donated, {}, [](const auto& entry) { return entry.first; });
    if (twice != donated.end()) {
      fail(ErrorCode::invalid_argument, "one buffer is donated twice, as {} and as {}",
           name_of(twice[0].second), name_of(twice[1].second));
    }
  }

  engine::Input input(std::size_t position) const {
    const Held& held = held_[position];
    return {&held.contents->memory(), held.is_donated && is_only_holder(held.contents)};
  }

  const ExecutableState& executable_;
  const Variant& variant_;
  std::shared_ptr<DeviceState> device_;
  Arena arena_;
  std::pmr::vector<Held> held_;
};

template <class Passed>
std::vector<Buffer> call_now(const ExecutableState& executable, std::span<const Passed> arguments) {
  Call call(executable, arguments);
  const auto& types = call.variant().signature.results;
  std::vector<Buffer> results;
  results.reserve(types.size());
  call.run([&](std::size_t position, std::unique_ptr<engine::Memory> memory) {
    results.push_back(make_buffer(types[position].type, call.device(), std::move(memory)));
  });
  return results;
}

template <class Passed>
Run call_later(const std::shared_ptr<const ExecutableState>& executable, std::span<const Passed> arguments,
               const RunOptions& options) {
  struct Submitted {
    Submitted(const std::shared_ptr<const ExecutableState>& called, std::span<const Passed> passed)
        : executable(called), call(*called, passed) {}

    std::shared_ptr<const ExecutableState> executable;
    Call call;
    std::vector<std::shared_ptr<Contents>> results;
  };
  auto submitted = std::make_shared<Submitted>(executable, arguments);
  auto done = std::make_shared<Completion>();
  std::vector<Buffer> results;
  for (const Parameter& result : submitted->call.variant().signature.results) {
    submitted->results.push_back(std::make_shared<Contents>(Contents{submitted->call.device(), done}));
    results.push_back(make_buffer(result.type, submitted->results.back()));
  }

  const auto pending = submitted->call.pending_arguments();
  auto work = [submitted = std::move(submitted)] {
    const auto& types = submitted->call.variant().signature.results;
    submitted->call.run([&](std::size_t position, std::unique_ptr<engine::Memory> memory) {
      memory->wait();
      submitted->results[position]->add_shard(std::move(memory), types[position].type);
    });
  };
  auto task = detail::BackgroundTask::start(std::move(work), pending, done, options.deadline);
  return Access::make<Run>(std::move(done), std::move(task), std::move(results));
}

}  // namespace

std::vector<Buffer> Executable::operator()(std::span<const Argument> arguments) const {
  return call_now(*state_, arguments);
}

std::vector<Buffer> Executable::operator()(std::span<const Buffer> arguments) const {
  return call_now(*state_, arguments);
}

Run Executable::submit(std::span<const Argument> arguments, const RunOptions& options) const {
  return call_later(state_, arguments, options);
}

Run Executable::submit(std::span<const Buffer> arguments, const RunOptions& options) const {
  return call_later(state_, arguments, options);
}

}  // namespace hilo
