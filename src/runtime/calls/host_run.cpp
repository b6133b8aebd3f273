#include "runtime/calls/host_run.hpp"

#include <algorithm>

#include "core/booleans.hpp"
#include "core/denormals.hpp"
#include "core/fail.hpp"
#include "core/recorder.hpp"
#include "engine/nesting.hpp"
#include "kernels/legacy.hpp"
#include "kernels/registry.hpp"
#include "mpi/collectives.hpp"
#include "passes/process_call_form.hpp"

namespace hilo::detail {
namespace {

using passes::HostCallKind;

constexpr int deepest_nesting = 16;

std::string describe(const passes::HostCallLabel& label) {
  if (label.kind == HostCallKind::callback) return formatted("in the callback {}", in_quotes(label.name));
  if (!may_wait(label.kind)) return formatted("in the kernel {}", in_quotes(label.name));
  return formatted("in {} {}", label.kind == HostCallKind::infeed ? "infeed" : "outfeed", label.name);
}

template <class View>
std::string describe_types(std::span<const View> arrays) {
  std::string text;
  for (const View& array : arrays) text += (text.empty() ? "" : ", ") + to_string(array.type());
  return arrays.empty() ? "()" : text;
}

SpanLabel span_label(const HostFrame& frame) {
  const std::string_view prefix = frame.label.kind == HostCallKind::infeed    ? "infeed "
                                  : frame.label.kind == HostCallKind::outfeed ? "outfeed "
                                                                              : "";
  return {formatted("{}{}", prefix, frame.label.name),
          describe_types(frame.operands) + " -> " + describe_types(frame.results)};
}

// What the user's code threw. Hilo's own errors keep their codes.
Error thrown_by_host() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (...) {
    const Error other = current_error();
    return other.code() == ErrorCode::out_of_memory ? other
                                                    : Error(ErrorCode::callback_failed, other.cause());
  }
}

void call_kernel(HostFrame& frame) {
  const NestingScope scope(NestingScope::inside_kernel);
  if (frame.label.kind == HostCallKind::legacy) return frame.invoke(kernels::call_legacy);
  const kernels::Kernel* kernel = kernels::find_kernel(frame.label.name);
  if (kernel == nullptr)
    fail(ErrorCode::not_found, "no such kernel is registered; call register_kernel first");
  const DenormalScope arithmetic(kernel->is_built_in);
  frame.invoke(kernel->function);
}

void repair_booleans(std::span<const OutputView> results) {
  for (const OutputView& result : results) {
    if (result.dtype() == DType::boolean) make_plain_booleans(result.bytes());
  }
}

}  // namespace

void refuse_inside_kernel() {
  if (NestingScope::current() == NestingScope::inside_kernel)
    fail(ErrorCode::invalid_argument, "a kernel cannot run programs; use a callback");
}

HostRun::HostRun(const RunOptions& options, std::size_t device_count)
    : callbacks_(options.callbacks),
      reply_time_limit_(options.reply_time_limit),
      depth_(std::max(NestingScope::current(),
                      static_cast<int>(std::min<std::size_t>(options.nesting, deepest_nesting)))),
      feeds_(options.feed_capacity),
      device_count_(device_count),
      agreement_(device_count > 1 ? std::make_unique<Agreement>() : nullptr) {
  if (options.feed_capacity == 0) fail(ErrorCode::invalid_argument, "feed_capacity must be at least 1");
  if (depth_ >= deepest_nesting) {
    fail(ErrorCode::unsupported, "runs that call the host are nested more than {} deep", deepest_nesting);
  }
}

bool HostRun::call(HostFrame& frame) noexcept {
  order_of_calls_.load(std::memory_order_acquire);
  agreement_ ? call_among_several(frame) : try_to_perform(frame);
  order_of_calls_.store(false, std::memory_order_release);
  return !is_stopped() || agreement_;
}

void HostRun::call_among_several(HostFrame& frame) noexcept {
  try {
    if (frame.label.kind == HostCallKind::branch) return agreement_->choose(frame);
    if (!is_stopped() && frame.attribute(passes::site_attribute)) {
      agreement_->make_once(frame, [&] { try_to_perform(frame); });
    } else if (!is_stopped()) {
      try_to_perform(frame);
    }
  } catch (...) {
    stop(current_error());
  }
  if (!is_stopped()) return;
  for (const OutputView& result : frame.results) std::ranges::fill(result.bytes(), std::byte{0});
}

void HostRun::try_to_perform(HostFrame& frame) noexcept {
  try {
    const Recorded span(Activity::host_call, [&] { return span_label(frame); });
    perform(frame);
    repair_booleans(frame.results);
  } catch (...) {
    const std::string device = agreement_ ? formatted(" on device {}", frame.device_index) : "";
    stop(thrown_by_host().within(describe(frame.label) + device));
  }
}

void HostRun::perform(HostFrame& frame) {
  switch (frame.label.kind) {
    case HostCallKind::callback:
      if (frame.label.name.starts_with(passes::process_call::prefix))
        return frame.invoke(mpi::serve_process_call);
      return call_back(frame);
    case HostCallKind::infeed:
      return feeds_.receive({parse_integer(frame.label.name).value(), frame.device_index}, frame.results);
    case HostCallKind::outfeed:
      return feeds_.send({parse_integer(frame.label.name).value(), frame.device_index}, frame.operands);
    case HostCallKind::poll:
      return;
    default:
      return call_kernel(frame);
  }
}

void HostRun::call_back(HostFrame& frame) {
  const auto bound = callbacks_.find(frame.label.name);
  if (bound == callbacks_.end() || !bound->second) {
    const auto optional = frame.attribute("optional");
    if (optional && frame.results.empty() && !optional->bytes.empty() && optional->bytes[0] != std::byte{0})
      return;
    fail(ErrorCode::not_found, "the run was given no such callback (in C++, by RunOptions::callbacks)");
  }
  try {
    const NestingScope scope(depth_ + 1);
    const DenormalScope arithmetic(false);
    frame.invoke(bound->second);
  } catch (...) {
    // A Reply that has escaped must not write to the results once this call has returned.
    if (!frame.deferred) throw;
    stop(thrown_by_host().within(describe(frame.label)));
  }
  if (!frame.deferred) return;
  const auto pending = std::static_pointer_cast<PendingReply>(frame.deferred);
  pending->wait(reply_time_limit_);
  const std::lock_guard lock(mutex_);
  std::erase(awaited_, pending);
}

Reply HostRun::defer(HostFrame& frame) {
  if (frame.label.kind != HostCallKind::callback || frame.deferred) {
    fail(ErrorCode::invalid_argument, "only a callback can defer its reply, and only once");
  }
  const auto pending = std::make_shared<PendingReply>(frame.results);
  const std::lock_guard lock(mutex_);
  awaited_.push_back(pending);
  frame.deferred = pending;
  if (stop_reason_) pending->fail(*stop_reason_);
  return make_reply(pending);
}

bool HostRun::try_stop(const Error& reason) noexcept {
  const std::lock_guard lock(mutex_);
  if (has_ended_ || stop_reason_) return false;
  stop_reason_ = reason;
  is_stopped_ = true;
  for (const auto& pending : awaited_) pending->fail(reason);
  feeds_.end(reason);
  return true;
}

std::optional<Error> HostRun::end(const std::optional<Error>& failure) noexcept {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  if (!stop_reason_) stop_reason_ = failure;
  feeds_.end(stop_reason_);
  return stop_reason_;
}

}  // namespace hilo::detail
