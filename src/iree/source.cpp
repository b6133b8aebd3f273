#include "iree/source.hpp"

#include "core/fail.hpp"
#include "ir/printer.hpp"
#include "iree/host_imports.hpp"
#include "iree/interface.hpp"
#include "kernels/registry.hpp"

namespace hilo::iree {
namespace {

// The newest release of StableHLO that the pinned compiler is known to read.
constexpr ir::Version stablehlo_version{1, 15, 0};

// IREE's own message does not say what is missing.
void refuse_custom_calls(const ir::Module& module) {
  ir::walk(module, [](const ir::Op& op) {
    if (!op.is(ir::OpKind::custom_call)) return;
    fail(ErrorCode::not_found,
         "{}: IREE has no handler for the custom call {}; give it one with register_kernel", describe(op),
         in_quotes(op.attribute("call_target_name").as_string()));
  });
}

}  // namespace

SharedBytes source_for(const ir::Module& module, const passes::IreeTarget& target,
                       const CompileOptions& options) {
  const ir::Function& main = module.function("main");
  ir::Module adapted = module.clone();
  std::vector<HostSite> sites = import_host_calls(adapted, options.interruptible);
  passes::adapt_to_iree(adapted, target);
  refuse_custom_calls(adapted);

  for (std::size_t i = 0; i < sites.size(); ++i) {
    const ir::Function* declaration = adapted.find_function(declaration_name(i));
    if (declaration == nullptr) continue;  // It was in dead code.
    for (std::size_t j = 0; j < sites[i].results.size(); ++j) {
      sites[i].results[j].passed = declaration->declared_results.at(j).to_public().value();
    }
  }
  adapted.name.clear();  // A module that had the name of one that it imports would hide it.
  adapted.function("main").attributes.set("iree.reflection",
                                          reflection_for(main.argument_types(), main.result_types(), sites));
  return SharedBytes(ir::print(adapted, {.target = stablehlo_version}));
}

bool has_custom_call(std::string_view target) {
  return target == passes::callback_target || target == "Sharding" || target.starts_with("xla.sdy.") ||
         kernels::find_kernel(target) != nullptr || kernels::find_native(target, "cpu") != nullptr;
}

}  // namespace hilo::iree
