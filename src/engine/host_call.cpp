// The public view of a HostFrame.

#include "engine/host_call.hpp"

#include <algorithm>
#include <cstring>

#include "core/bytes.hpp"
#include "core/completion.hpp"
#include "core/denormals.hpp"
#include "core/fail.hpp"
#include "engine/nesting.hpp"

namespace hilo {
namespace {

using detail::HostAttribute;

template <class View>
const View& at(std::span<const View> views, std::size_t position, std::string_view role) {
  if (position >= views.size()) {
    fail(ErrorCode::invalid_argument, "there is no {} {}: the call has {}", role, position,
         counted(views.size(), role));
  }
  return views[position];
}

HostAttribute required(const detail::HostFrame& frame, std::string_view name) {
  const auto attribute = frame.attribute(name);
  if (!attribute) fail(ErrorCode::invalid_argument, "the call has no attribute {}", in_quotes(name));
  return *attribute;
}

[[noreturn]] void fail_for_kind(std::string_view name, std::string_view wanted) {
  fail(ErrorCode::invalid_argument, "the attribute {} is not {}", in_quotes(name), wanted);
}

bool holds_integers(const HostAttribute& attribute) {
  return attribute.dtype && kind_of(*attribute.dtype) <= DTypeKind::unsigned_integer;
}

bool holds_reals(const HostAttribute& attribute) {
  return attribute.dtype && kind_of(*attribute.dtype) <= DTypeKind::floating;
}

template <class T>
std::vector<T> numbers_in(const HostAttribute& attribute) {
  const auto count = static_cast<std::int64_t>(attribute.bytes.size() / byte_width(*attribute.dtype));
  const Tensor stored = Tensor::borrow(Type(*attribute.dtype, {count}), attribute.bytes);
  return stored.cast(dtype_of<T>()).template to_vector<T>();
}

// Tasks that start late find nothing left to claim, and then touch only this.
struct ParallelLoop {
  void claim_until_none_is_left() {
    for (std::size_t index = next++; index < count; index = next++) {
      auto error = has_failed ? std::nullopt : failure_of([&] { (*task)(index); });
      if (error && !has_failed.exchange(true)) failure = std::move(error);
      if (++ended == count) ended.notify_one();
    }
  }

  const std::function<void(std::size_t)>* task = nullptr;
  std::size_t count = 0;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> ended = 0;
  std::atomic<bool> has_failed = false;
  std::optional<Error> failure;
};

}  // namespace

void InputView::fail_for(DType wanted) const {
  fail(ErrorCode::invalid_argument, "cannot view a {} array as elements of {}", type(), wanted);
}

void OutputView::assign(const Tensor& tensor) const {
  if (tensor.type().dtype() != dtype() || !std::ranges::equal(tensor.type().dims(), dims())) {
    fail(ErrorCode::invalid_argument, "expected {}, but got {}", type(), tensor.type());
  }
  copy_bytes(tensor.bytes(), bytes().data());
}

std::string_view HostCall::name() const noexcept { return frame_.label.name; }
std::span<const InputView> HostCall::operands() const noexcept { return frame_.operands; }
std::span<const OutputView> HostCall::results() const noexcept { return frame_.results; }
const InputView& HostCall::operand(std::size_t position) const { return at(operands(), position, "operand"); }
const OutputView& HostCall::result(std::size_t position) const { return at(results(), position, "result"); }

bool HostCall::has_attribute(std::string_view attribute) const {
  return frame_.attribute(attribute).has_value();
}

// Kernels ask on every call, so this allocates nothing.
std::int64_t HostCall::integer(std::string_view attribute) const {
  const HostAttribute found = required(frame_, attribute);
  if (!holds_integers(found) || found.bytes.size() != byte_width(*found.dtype)) {
    fail_for_kind(attribute, "one integer");
  }
  std::int64_t value = 0;
  std::memcpy(&value, found.bytes.data(), found.bytes.size());
  const int spare_bits = 64 - bit_width(*found.dtype);
  return kind_of(*found.dtype) == DTypeKind::signed_integer ? value << spare_bits >> spare_bits : value;
}

double HostCall::real(std::string_view attribute) const {
  const std::vector<double> values = reals(attribute);
  if (values.size() != 1) fail_for_kind(attribute, "one number");
  return values.front();
}

std::string_view HostCall::text(std::string_view attribute) const {
  const HostAttribute found = required(frame_, attribute);
  if (found.dtype) fail_for_kind(attribute, "a string");
  return as_text(found.bytes);
}

std::vector<std::int64_t> HostCall::integers(std::string_view attribute) const {
  const HostAttribute found = required(frame_, attribute);
  if (!holds_integers(found)) fail_for_kind(attribute, "made of integers");
  return numbers_in<std::int64_t>(found);
}

std::vector<double> HostCall::reals(std::string_view attribute) const {
  const HostAttribute found = required(frame_, attribute);
  if (!holds_reals(found)) fail_for_kind(attribute, "made of real numbers");
  return numbers_in<double>(found);
}

std::size_t HostCall::thread_count() const { return frame_.thread_count(); }

// This thread claims indices too, and waits only for those that others have begun, so a busy pool cannot
// hold it up.
void HostCall::parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) const {
  if (count == 1) return task(0);
  const auto loop = std::make_shared<ParallelLoop>();
  loop->task = &task;
  loop->count = count;
  failure_of([&] {
    for (std::size_t helpers = std::min(count, thread_count()); helpers > 1; --helpers) {
      frame_.schedule(
          [loop, flushes = DenormalScope::is_flushing(), depth = detail::NestingScope::current()] {
            const DenormalScope same_arithmetic(flushes);
            const detail::NestingScope same_depth(depth);
            loop->claim_until_none_is_left();
          });
    }
  });
  loop->claim_until_none_is_left();
  for (std::size_t seen = loop->ended; seen < count; seen = loop->ended) loop->ended.wait(seen);
  if (loop->failure) throw Error(*loop->failure);
}

bool HostCall::is_stopped() const noexcept { return frame_.context.is_stopped(); }

Reply HostCall::defer() { return frame_.context.defer(frame_); }

}  // namespace hilo
