#include "fused_kernels/call.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/bytes.hpp"
#include "core/denormals.hpp"
#include "core/threads.hpp"
#include "engine/host_call.hpp"

namespace hilo::kernels::fused {

extern const Routines emulated_avx512_routines;
extern const Routines emulated_avx512bf16_routines;

namespace test {
namespace {

class NoRun : public detail::HostContext {
  bool call(detail::HostFrame& /*frame*/) noexcept override { return false; }
  void stop(const Error& /*reason*/) noexcept override {}
  bool is_nested() const noexcept override { return false; }
  Reply defer(detail::HostFrame& /*frame*/) override { throw std::logic_error("a kernel cannot defer"); }
};

class Frame : public detail::HostFrame {
 public:
  Frame(NoRun& run, const Call& call) : HostFrame(run, {passes::HostCallKind::kernel, "test"}), call_(call) {}

  std::optional<detail::HostAttribute> attribute(std::string_view name) const override {
    const auto found = call_.attributes.find(name);
    if (found == call_.attributes.end()) return std::nullopt;
    const auto& value = found->second;
    if (const auto* one = std::get_if<Index>(&value)) return {{DType::i64, std::as_bytes(std::span(one, 1))}};
    if (const auto* one = std::get_if<double>(&value))
      return {{DType::f64, std::as_bytes(std::span(one, 1))}};
    if (const auto* list = std::get_if<Sizes>(&value)) return {{DType::i64, std::as_bytes(std::span(*list))}};
    return {{std::nullopt, as_bytes(std::get<std::string>(value))}};
  }
  std::size_t thread_count() const override { return call_.threads; }
  void schedule(std::function<void()> task) const override { run_in_background(std::move(task)); }

 private:
  const Call& call_;
};

class FencedMemory {
 public:
  explicit FencedMemory(bool is_at_start) : is_at_start_(is_at_start) {}
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory() {
    for (const auto mapping : mappings_) munmap(mapping.data(), mapping.size());
  }

  std::byte* allocate(std::size_t bytes) {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t usable = (bytes + page - 1) / page * page;
    void* all = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED) throw std::bad_alloc();
    std::byte* start = mappings_.emplace_back(static_cast<std::byte*>(all), usable + 2 * page).data() + page;
    mprotect(start, usable, PROT_READ | PROT_WRITE);
    return is_at_start_ ? start : start + usable - bytes;
  }

 private:
  bool is_at_start_;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace

const std::vector<Variant>& variants() {
  static const auto all = [] {
    using passes::fused::InstructionSet;
    std::vector<Variant> found = {{"emulated avx512", emulated_avx512_routines},
                                  {"emulated avx512bf16", emulated_avx512bf16_routines}};
    for (const auto& [name, set] : {std::pair("avx2", InstructionSet::avx2),
                                    {"avx512", InstructionSet::avx512},
                                    {"avx512bf16", InstructionSet::avx512bf16}}) {
      if (set <= passes::fused::instruction_set()) found.push_back({name, routines_for(set)});
    }
    return found;
  }();
  return all;
}

void Call::add(const Values& values, Sizes dims) {
  if (dims.empty()) dims = {std::ssize(values)};
  operands.push_back(Tensor::from_bytes(Type(DType::f32, dims), std::as_bytes(std::span(values))));
}

void Call::add_optional(const std::string& name, const Values& values) {
  add(values);
  attributes[name] = Index{1};
}

std::vector<Tensor> Call::run(const Routines& routines) const {
  thread_local unsigned calls = 0;
  FencedMemory memory(++calls % 7 < 2);
  std::vector<InputView> inputs;
  for (const Tensor& operand : operands) {
    std::byte* data = memory.allocate(operand.bytes().size());
    copy_bytes(operand.bytes(), data);
    inputs.emplace_back(operand.type().dtype(), operand.type().dims(), data);
  }
  std::vector<OutputView> outputs;
  for (const Type& type : results) {
    const OutputView& output =
        outputs.emplace_back(type.dtype(), type.dims(), memory.allocate(type.byte_size()));
    if (type.dtype() == DType::f32)
      std::ranges::fill(output.values<float>(), 12345.F);
    else
      std::ranges::fill(output.bytes(), std::byte{0xff});
  }
  NoRun no_run;
  Frame frame(no_run, *this);
  frame.operands = inputs;
  frame.results = outputs;
  const DenormalScope as_built_in(true);
  frame.invoke([&](HostCall& call) { handler(call, routines); });
  std::vector<Tensor> copies;
  std::ranges::transform(outputs, std::back_inserter(copies), &InputView::clone);
  return copies;
}

testing::AssertionResult matches(const Tensor& result, const std::vector<Expected>& expected) {
  const Values values = result.to_vector<float>();
  if (values.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [wanted, tolerance] = expected[i];
    if (std::isfinite(wanted) ? std::isfinite(values[i]) && std::abs(values[i] - wanted) <= tolerance
                              : values[i] == wanted || (std::isnan(wanted) && std::isnan(values[i]))) {
      continue;
    }
    return testing::AssertionFailure() << "element " << i << " of " << to_string(result.type()) << " is "
                                       << values[i] << ", not " << wanted << " within " << tolerance;
  }
  return testing::AssertionSuccess();
}

void expect_results(const Call& call, const std::vector<std::vector<Expected>>& expected) {
  for (const Variant& variant : variants()) {
    const std::vector<Tensor> results = call.run(variant.routines);
    ASSERT_EQ(results.size(), expected.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      ASSERT_TRUE(matches(results[i], expected[i])) << variant.name;
    if (&variant != &variants().back() || call.threads == 1) continue;
    Call alone = call;
    alone.threads = 1;
    ASSERT_EQ(describe_mismatch(alone.run(variant.routines)[0], results[0], {0, 0}), std::nullopt);
  }
}

Index Random::between(Index least, Index most) {
  return least + static_cast<Index>(engine_() % static_cast<std::uint64_t>(most - least + 1));
}

Index Random::size(Index most) {
  if (one_in(40)) return 0;
  if (one_in(3)) return between(1, std::min<Index>(most, 9));
  return one_in(2) ? between(1, most)
                   : std::clamp<Index>(between(1, most) / 16 * 16 + between(-1, 1), 1, most);
}

Values Random::values(Index count) {
  Values drawn(count);
  for (float& value : drawn) value = static_cast<float>(engine_() >> 8) * 0x1p-23F - 1;
  return drawn;
}

void Random::poison(Values& values) {
  if (values.empty()) return;
  const auto any = [&]() -> float& { return values[between(0, std::ssize(values) - 1)]; };
  for (std::size_t i = 0; i < values.size() / 8; ++i) any() = 0;
  for (Index i = between(0, 3); i > 0; --i) any() = std::array{nan, inf, -inf}[between(0, 2)];
}

}  // namespace test
}  // namespace hilo::kernels::fused
