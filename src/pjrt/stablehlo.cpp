#include "pjrt/stablehlo.hpp"

#include <algorithm>
#include <array>

#include "core/completion.hpp"
#include "core/text.hpp"
#include "ir/printer.hpp"
#include "pjrt/compiler.hpp"

namespace hilo::pjrt {
namespace {

// Plugins have stated their version since shortly after this release.
constexpr ir::Version unstated_version{1, 0, 0};

ir::Version version_of(const Api& api) {
  if (!api.has<PJRT_Plugin_Attributes_Args>()) return unstated_version;
  const auto listed = api.call(PJRT_Plugin_Attributes_Args{});
  for (const PJRT_NamedValue& attribute : std::span(listed.attributes, listed.num_attributes)) {
    if (std::string_view(attribute.name, attribute.name_size) == "stablehlo_current_version" &&
        attribute.type == PJRT_NamedValue_kInt64List && attribute.value_size == 3) {
      const auto part = [&](int index) { return static_cast<int>(attribute.int64_array_value[index]); };
      return std::min(ir::Version{part(0), part(1), part(2)}, ir::current_version);
    }
  }
  return unstated_version;
}

// The compiler rewrites these itself, and a probe with the wrong operands could crash it.
constexpr auto compiler_targets = std::to_array<std::string_view>(
    {"AllocateBuffer", "ApproxTopK", "Eigh", "LayoutConstraint", "ProductOfElementaryHouseholderReflectors",
     "Qr", "SPMDFullToShardShape", "SPMDShardToFullShape", "Sharding", "TopK", "annotate_device_placement",
     "mhlo.erf", "mhlo.tan", "mhlo.topk"});

}  // namespace

SharedBytes text_for(const Client& client, const ir::Module& module) {
  return SharedBytes(ir::print(module, {.target = version_of(client.api())}));
}

// The API cannot list handlers, but the compiler looks each one up.
bool has_custom_call(const Client& client, std::string_view target) {
  if (std::ranges::count(compiler_targets, target) > 0 || target.starts_with("xla.sdy.")) return true;
  const engine::CompileRequest probe{SharedBytes(formatted(R"(func.func @main() -> tensor<f32> {{
        %0 = "stablehlo.custom_call"() {{call_target_name = {}, api_version = 4 : i32}} : () -> tensor<f32>
        return %0 : tensor<f32>
      }})",
                                                           ir::Attribute::string(std::string(target)))),
                                     {},
                                     0};
  const auto failure = failure_of([&] { Compiler(client, probe, std::nullopt).compile(); });
  return !failure || (failure->code() != ErrorCode::not_found && failure->code() != ErrorCode::unsupported);
}

}  // namespace hilo::pjrt
