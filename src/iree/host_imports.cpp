#include "iree/host_imports.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ir/builder.hpp"
#include "kernels/registry.hpp"
#include "passes/lower_host_calls.hpp"

namespace hilo::iree {
namespace {

using ir::Attribute;
using ir::OpKind;
using passes::HostCallKind;

std::optional<HostCallKind> kind_of_target(const std::string& target, bool is_typed) {
  if (kernels::find_native(target, "cpu") == nullptr) {
    return kernels::find_kernel(target) != nullptr ? std::optional(HostCallKind::kernel) : std::nullopt;
  }
  if (!is_typed) return HostCallKind::legacy;
  fail(ErrorCode::unsupported,
       "the handler of {} is written for XLA's FFI, which only XLA can call; on IREE use register_kernel",
       in_quotes(target));
}

bool is_host_call(const ir::Op& op) {
  if (!op.is(OpKind::custom_call)) return false;
  const std::string& target = op.attribute("call_target_name").as_string();
  return target == passes::waiting_target || target == passes::computing_target;
}

// IREE's arrays are row-major, so an array in another layout is its transpose with the slowest axis first.
Dims slowest_first(const Attribute& layouts, std::size_t position) {
  Dims axes = layouts.as_list()[position].as_dense().integers();
  std::ranges::reverse(axes);
  return axes;
}

ir::Value* transposed(ir::Builder& builder, ir::Value* value, const Dims& axes) {
  if (std::ranges::is_sorted(axes)) return value;
  return builder.add(OpKind::transpose, {value}, {{"permutation", Attribute::integers(axes)}});
}

Dims inverse_of(const Dims& permutation) {
  Dims inverse(permutation.size());
  for (std::size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

std::size_t arrays_before(std::span<ir::Value* const> values, std::int64_t position) {
  return std::ranges::count_if(values.first(position),
                               [](const ir::Value* one) { return one->type().is_tensor(); });
}

HostSite site_of(const ir::Op& op) {
  ir::Dictionary config = op.attribute("backend_config").as_dictionary();
  const std::string label = config.erase(passes::label_attribute).as_string();
  const std::string true_types(config.erase(passes::narrow_types_attribute).string_or(""));
  HostSite site{static_cast<HostCallKind>(label.front()), label.substr(1), std::move(config), {}, {}};

  auto seen_by_host = [names = split(true_types, ','), next = std::size_t{0}](const ir::Type& type) mutable {
    return Type(names.empty() ? type.element().dtype().value() : parse_dtype(names.at(next++)).value(),
                ir::dims_of(type));
  };
  for (const ir::Value* operand : op.operands()) {
    if (operand->type().is_tensor()) site.operands.push_back(seen_by_host(operand->type()));
  }
  for (const ir::Value* result : op.results()) {
    if (!result->type().is_tensor()) continue;
    const Type type = seen_by_host(result->type());
    site.results.push_back({type, type, std::nullopt});
  }
  for (const Attribute& alias : op.attribute("output_operand_aliases").as_list()) {
    const Dims& path = alias["output_tuple_indices"].as_integers();
    const std::int64_t result = path.empty() ? 0 : path.front();
    if (!op.result(result)->type().is_tensor()) continue;
    site.results.at(arrays_before(op.results(), result)).alias =
        arrays_before(op.operands(), alias["operand_index"].integer_or(0));
  }
  return site;
}

void replace_by_call(ir::Op& op, ir::Function& declaration) {
  ir::Builder builder = ir::Builder::before(op);
  ir::Values operands;
  for (std::size_t i = 0; i < op.operands().size(); ++i) {
    if (!op.operand(i)->type().is_tensor()) continue;
    operands.push_back(transposed(builder, op.operand(i), slowest_first(op.attribute("operand_layouts"), i)));
    declaration.body.add_argument(operands.back()->type());
  }
  for (const ir::Value* result : op.results()) {
    if (!result->type().is_tensor()) continue;
    Dims dims = slowest_first(op.attribute("result_layouts"), result->index());
    for (std::int64_t& axis : dims) axis = result->type().dim(axis);
    declaration.declared_results.push_back(result->type().with_dims(std::move(dims)));
  }
  const ir::Op& call = builder.call(declaration, std::move(operands));

  ir::Values results;
  std::size_t next = 0;
  for (const ir::Value* result : op.results()) {
    results.push_back(
        result->type().is_tensor()
            ? transposed(builder, call.result(next++),
                         inverse_of(slowest_first(op.attribute("result_layouts"), result->index())))
            : builder.add(OpKind::after_all, {}));
  }
  op.replace_with(results);
}

}  // namespace

std::string declaration_name(std::size_t site) {
  return formatted("{}.{}", import_module, import_name(site));
}

std::vector<HostSite> import_host_calls(ir::Module& module, bool polls_loops) {
  std::vector<HostSite> sites;
  if (!passes::lower_host_calls(module, {.kind_of_target = kind_of_target, .polls_loops = polls_loops}))
    return sites;
  ir::walk(module, [&](ir::Op& op) {
    if (!is_host_call(op)) return;
    ir::Function& declaration = module.add_function(declaration_name(sites.size()));
    declaration.visibility = "private";
    // Whatever the model of `main`, the host gets finished operands.
    declaration.attributes.set("iree.abi.model", Attribute::string("sync"));
    sites.push_back(site_of(op));
    replace_by_call(op, declaration);
  });
  return sites;
}

}  // namespace hilo::iree
