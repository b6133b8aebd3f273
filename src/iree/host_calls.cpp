#include "iree/host_calls.hpp"

#include <map>

#include "core/fail.hpp"
#include "core/processor.hpp"
#include "core/threads.hpp"
#include "engine/host_call.hpp"
#include "ir/text_reader.hpp"

namespace hilo::iree {
namespace {

using detail::HostAttribute;
using ir::AttributeKind;

thread_local detail::HostContext* current_run = nullptr;

// A site with its attributes as a HostFrame gives them.
class PreparedSite {
 public:
  explicit PreparedSite(HostSite site) : site_(std::move(site)) { add_attributes("", site_.config); }

  const HostSite& site() const noexcept { return site_; }

  std::optional<HostAttribute> attribute(std::string_view name) const {
    const auto found = attributes_.find(name);
    if (found == attributes_.end()) return std::nullopt;
    return HostAttribute{found->second.dtype, as_bytes(found->second.bytes)};
  }

 private:
  struct Stored {
    std::optional<DType> dtype;
    std::string bytes;
  };

  static std::optional<Stored> numbers(const ir::ElementType& element, std::span<const std::int64_t> bits) {
    if (!element.dtype()) return std::nullopt;
    Stored stored{element.dtype(), {}};
    for (const std::int64_t& one : bits)
      stored.bytes += as_text(std::as_bytes(std::span(&one, 1)).first(element.byte_width()));
    return stored;
  }

  // The IR keeps "array<f32: 1.0, 2.0>" as text.
  static std::optional<Stored> array_of_floats(std::string_view text) {
    constexpr std::string_view opening = "array<";
    if (!text.starts_with(opening)) return std::nullopt;
    text = text.substr(opening.size(), text.size() - opening.size() - 1);
    const std::string_view element = text.substr(0, text.find(':'));
    const std::string_view items = text.substr(std::min(element.size() + 1, text.size()));
    return stored_form(ir::parse_attribute(
        formatted("dense<[{}]> : tensor<{}x{}>", items, split(items, ',').size(), element)));
  }

  static std::optional<Stored> stored_form(const ir::Attribute& value) {
    switch (value.kind()) {
      case AttributeKind::string:
        return Stored{std::nullopt, value.as_string()};
      case AttributeKind::boolean:
        return numbers(DType::boolean, Dims{value.as_bool() ? 1 : 0});
      case AttributeKind::integer:
        return numbers(value.element_type(), Dims{value.as_integer()});
      case AttributeKind::floating:
        return numbers(value.element_type(), Dims{static_cast<std::int64_t>(value.as_float_bits())});
      case AttributeKind::integers:
        return numbers(value.element_type(), value.as_integers());
      case AttributeKind::dense: {
        const ir::Elements& elements = value.as_dense();
        Stored stored{elements.type().element().dtype(), {}};
        for (auto copies = elements.is_splat() ? elements.size() : 1; copies > 0; --copies) {
          stored.bytes += elements.bytes().text();
        }
        return stored.dtype ? std::optional(stored) : std::nullopt;
      }
      case AttributeKind::opaque:
        return array_of_floats(value.as_string());
      default:
        return std::nullopt;
    }
  }

  void add_attributes(const std::string& prefix, const ir::Dictionary& entries) {
    for (const auto& [name, value] : entries) {
      if (value.is(AttributeKind::dictionary)) add_attributes(prefix + name + '.', value.as_dictionary());
      if (auto stored = stored_form(value)) attributes_.emplace(prefix + name, std::move(*stored));
    }
  }

  HostSite site_;
  std::map<std::string, Stored, std::less<>> attributes_;
};

class ImportFrame final : public detail::HostFrame {
 public:
  ImportFrame(detail::HostContext& of_run, const PreparedSite& prepared)
      : HostFrame(of_run, {prepared.site().kind, prepared.site().name}), prepared_(prepared) {}

  std::optional<HostAttribute> attribute(std::string_view name) const override {
    return prepared_.attribute(name);
  }
  // IREE's pool takes only compiled code.
  std::size_t thread_count() const override { return core_count(); }
  void schedule(std::function<void()> task) const override { run_in_background(std::move(task)); }

 private:
  const PreparedSite& prepared_;
};

// Empty if the run is to stop.
std::optional<std::vector<Array>> call_host(const PreparedSite& prepared, const Device& device,
                                            detail::HostContext& run, std::span<const Array> arrays) {
  const HostSite& site = prepared.site();
  std::vector<Tensor> downloads;
  std::vector<InputView> operands;
  operands.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Type& type = site.operands[i];
    if (!device.is_host()) {
      device.download(arrays[i], 0, downloads.emplace_back(Tensor::uninitialized(type)).mutable_bytes());
    }
    operands.emplace_back(
        type.dtype(), type.dims(),
        device.is_host() ? arrays[i].host_bytes(type.byte_size()) : downloads.back().bytes().data());
  }
  std::vector<Tensor> tensors;
  std::vector<OutputView> results;
  for (const HostSite::Result& result : site.results) {
    const auto bytes = tensors.emplace_back(Tensor::uninitialized(result.type)).mutable_bytes();
    results.emplace_back(result.type.dtype(), result.type.dims(), bytes.data());
    if (!result.alias) continue;
    // As on XLA, the two are then the same memory.
    InputView& operand = operands.at(*result.alias);
    copy_bytes(operand.bytes(), bytes.data());
    operand = {operand.dtype(), operand.dims(), bytes.data()};
  }

  ImportFrame frame(run, prepared);
  frame.operands = operands;
  frame.results = results;
  std::optional<WaitingScope> waiting;
  if (may_wait(site.kind)) waiting.emplace();
  if (!run.call(frame)) return std::nullopt;

  std::vector<Array> placed;
  placed.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i)
    placed.push_back(device.place(tensors[i], site.results[i].passed));
  return placed;
}

// The run's HostContext has the true reason for any failure.
std::vector<Array> serve(const PreparedSite& prepared, const Device& device,
                         std::span<const Array> operands) {
  if (current_run == nullptr)
    fail(ErrorCode::unsupported, "the module calls the host while it is being loaded");
  detail::HostContext& run = *current_run;
  try {
    if (!run.is_stopped()) {
      if (prepared.site().kind == passes::HostCallKind::poll) return {};
      if (auto results = call_host(prepared, device, run, operands)) return std::move(*results);
    }
  } catch (...) {
    run.stop(current_error());
  }
  fail(ErrorCode::cancelled, "the host stopped the run");
}

}  // namespace

std::vector<Import> imports_for(std::span<const HostSite> sites, const Device& device) {
  std::vector<Import> imports;
  imports.reserve(sites.size());
  for (const HostSite& site : sites) {
    imports.push_back({import_name(imports.size()), site.operands.size(), site.results.size(),
                       [prepared = std::make_shared<const PreparedSite>(site), &device](
                           std::span<const Array> operands) { return serve(*prepared, device, operands); }});
  }
  return imports;
}

RunScope::RunScope(detail::HostContext* host) noexcept : outer_(std::exchange(current_run, host)) {}
RunScope::~RunScope() { current_run = outer_; }

}  // namespace hilo::iree
