#include "passes/select_entry.hpp"

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

ir::Attribute with_symbol_renamed(const ir::Attribute& attribute, std::string_view from,
                                  const std::string& to) {
  if (attribute.is(ir::AttributeKind::symbol) && attribute.as_string() == from)
    return ir::Attribute::symbol(to);
  if (!attribute.is(ir::AttributeKind::list)) return attribute;
  std::vector<ir::Attribute> items;
  for (const ir::Attribute& item : attribute.as_list()) items.push_back(with_symbol_renamed(item, from, to));
  return ir::Attribute::list(std::move(items));
}

void rename_with_uses(ir::Module& module, ir::Function& function, const std::string& name) {
  const std::string old_name = function.name();
  module.rename(function, name);
  ir::walk(module, [&](ir::Op& op) {
    for (const auto& [key, value] : ir::Dictionary(op.attributes)) {
      op.attributes.set(key, with_symbol_renamed(value, old_name, name));
    }
  });
}

}  // namespace

ir::Module select_entry(const ir::Module& module, std::string_view entry) {
  ir::Module selected = module.clone();
  ir::Function& chosen = selected.function(entry);
  for (ir::Function* function : selected.functions()) {
    function->visibility = function == &chosen ? "public" : "private";
  }
  ir::erase_dead_functions(selected);
  if (entry == "main") return selected;
  if (ir::Function* other = selected.find_function("main")) {
    rename_with_uses(selected, *other, selected.unused_name("main"));
  }
  selected.rename(chosen, "main");  // Nothing that is left calls it, as no function is recursive.
  return selected;
}

}  // namespace hilo::passes
