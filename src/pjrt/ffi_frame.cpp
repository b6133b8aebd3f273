#include "pjrt/ffi_frame.hpp"

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/processor.hpp"
#include "core/threads.hpp"
#include "pjrt/element_types.hpp"

namespace hilo::pjrt {
namespace {

using detail::HostAttribute;

std::string_view text_of(const XLA_FFI_ByteSpan& span) { return {span.ptr, span.len}; }

// The FFI numbers its types as XLA does.
DType dtype_from(XLA_FFI_DataType number) {
  const auto dtype = from_primitive_type(number);
  if (!dtype) fail(ErrorCode::unsupported, "the host has no element type like XLA's number {}", int{number});
  return *dtype;
}

HostAttribute numbers(XLA_FFI_DataType number, const void* data, std::size_t count) {
  const DType dtype = dtype_from(number);
  return {dtype, {static_cast<const std::byte*>(data), count * byte_width(dtype)}};
}

const XLA_FFI_Buffer& as_buffer(const void* entry) { return *static_cast<const XLA_FFI_Buffer*>(entry); }

// One of the strings that lowering adds. They are looked for on every call, and sort last.
inline const XLA_FFI_ByteSpan* added_text(const XLA_FFI_Attrs& attributes, std::string_view name) {
  for (std::int64_t i = attributes.size; i-- > 0;) {
    const std::string_view key = text_of(*attributes.names[i]);
    if (key.empty() || static_cast<unsigned char>(key.front()) < '~') break;
    if (key == name && attributes.types[i] == XLA_FFI_AttrType_STRING) {
      return static_cast<const XLA_FFI_ByteSpan*>(attributes.attrs[i]);
    }
  }
  return nullptr;
}

template <class View>
void add_views(std::span<void* const> buffers, Arena::List<View>& views) {
  for (const void* entry : buffers) {
    const XLA_FFI_Buffer& buffer = as_buffer(entry);
    if (buffer.dtype == XLA_FFI_DataType_TOKEN) continue;
    views.emplace_back(dtype_from(buffer.dtype), std::span(buffer.dims, buffer.rank), buffer.data);
  }
}

}  // namespace

void check(const XLA_FFI_Api& table, XLA_FFI_Error* error) {
  if (error == nullptr) return;
  XLA_FFI_Error_GetMessage_Args message{.struct_size = XLA_FFI_Error_GetMessage_Args_STRUCT_SIZE,
                                        .error = error};
  table.XLA_FFI_Error_GetMessage(&message);
  const std::string words = message.message;
  XLA_FFI_Error_Destroy_Args destroy{.struct_size = XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, .error = error};
  table.XLA_FFI_Error_Destroy(&destroy);
  throw Error(ErrorCode::engine_failed, words);
}

std::optional<HostAttribute> find_attribute(const XLA_FFI_Attrs& attributes, std::string_view name) {
  for (std::int64_t i = attributes.size; i-- > 0;) {
    const std::string_view key = text_of(*attributes.names[i]);
    const void* value = attributes.attrs[i];
    if (attributes.types[i] == XLA_FFI_AttrType_DICTIONARY) {
      if (!name.starts_with(key) || !name.substr(key.size()).starts_with('.')) continue;
      return find_attribute(*static_cast<const XLA_FFI_Attrs*>(value), name.substr(key.size() + 1));
    }
    if (key != name) continue;
    if (attributes.types[i] == XLA_FFI_AttrType_STRING) {
      return HostAttribute{std::nullopt, as_bytes(text_of(*static_cast<const XLA_FFI_ByteSpan*>(value)))};
    }
    if (attributes.types[i] == XLA_FFI_AttrType_SCALAR) {
      const auto& scalar = *static_cast<const XLA_FFI_Scalar*>(value);
      return numbers(scalar.dtype, scalar.value, 1);
    }
    const auto& array = *static_cast<const XLA_FFI_Array*>(value);
    return numbers(array.dtype, array.data, array.size);
  }
  return std::nullopt;
}

passes::HostCallLabel label_of(const XLA_FFI_CallFrame& frame) {
  const XLA_FFI_ByteSpan* label = added_text(frame.attrs, passes::label_attribute);
  if (label == nullptr || label->len == 0) fail(ErrorCode::invalid_argument, "a host call has no label");
  return {static_cast<passes::HostCallKind>(*label->ptr), {label->ptr + 1, label->len - 1}};
}

FfiFrame::FfiFrame(const XLA_FFI_CallFrame& frame, detail::HostContext& of_run, passes::HostCallLabel called)
    : HostFrame(of_run, called),
      table_(*frame.api),
      execution_(may_wait(called.kind) ? nullptr : frame.ctx),
      attributes_(frame.attrs),
      operands_(arena_.list<InputView>(frame.args.size)),
      results_(arena_.list<OutputView>(frame.rets.size)) {
  add_views(std::span(frame.args.args, frame.args.size), operands_);
  add_views(std::span(frame.rets.rets, frame.rets.size), results_);
  operands = operands_;
  results = results_;
  if (const XLA_FFI_ByteSpan* narrow = added_text(frame.attrs, passes::narrow_types_attribute)) {
    const auto names = split(text_of(*narrow), ',');
    change_views([&, position = std::size_t{0}](auto& view) mutable {
      view = {parse_dtype(names.at(position++)).value(), view.dims(), view.bytes().data()};
    });
  }
}

void FfiFrame::outlive_frame() {
  change_views([&](auto& view) {
    view = {view.dtype(), own_dims_.emplace_front(view.dims().begin(), view.dims().end()),
            view.bytes().data()};
  });
}

std::size_t FfiFrame::thread_count() const {
  if (execution_ == nullptr) return core_count();
  std::int64_t count = 1;
  XLA_FFI_ThreadPool_NumThreads_Args args{XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, nullptr, execution_,
                                          &count};
  return succeeds([&] { check(table_, table_.XLA_FFI_ThreadPool_NumThreads(&args)); }) ? count : 1;
}

void FfiFrame::schedule(std::function<void()> task) const {
  if (execution_ == nullptr) return run_in_background(std::move(task));
  using Task = std::function<void()>;
  auto owned = std::make_unique<Task>(std::move(task));
  const auto run_and_delete = [](void* data) { (*std::unique_ptr<Task>(static_cast<Task*>(data)))(); };
  XLA_FFI_ThreadPool_Schedule_Args args{XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE, nullptr, execution_,
                                        run_and_delete, owned.get()};
  check(table_, table_.XLA_FFI_ThreadPool_Schedule(&args));
  std::ignore = owned.release();
}

}  // namespace hilo::pjrt
