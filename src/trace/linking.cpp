#include "trace/linking.hpp"

#include <map>

#include "core/fail.hpp"
#include "ir/builder.hpp"

namespace hilo::tracing {
namespace {

using Copies = std::map<std::string, ir::Function*, std::less<>>;

ir::Dictionary renamed(const ir::Dictionary& attributes, const Copies& copies);

ir::Attribute renamed(const ir::Attribute& attribute, const Copies& copies) {
  if (attribute.is(ir::AttributeKind::symbol)) {
    const auto found = copies.find(attribute.as_string());
    return found == copies.end() ? attribute : ir::Attribute::symbol(found->second->name());
  }
  if (attribute.is(ir::AttributeKind::dictionary)) {
    return ir::Attribute::dictionary(renamed(attribute.as_dictionary(), copies));
  }
  if (!attribute.is(ir::AttributeKind::list)) return attribute;
  std::vector<ir::Attribute> items;
  for (const ir::Attribute& item : attribute.as_list()) items.push_back(renamed(item, copies));
  return ir::Attribute::list(std::move(items));
}

ir::Dictionary renamed(const ir::Dictionary& attributes, const Copies& copies) {
  ir::Dictionary result;
  for (const auto& [name, value] : attributes) result.set(name, renamed(value, copies));
  return result;
}

void add_global(ir::Module& target, const ir::Op& global) {
  const ir::Attribute& name = global.attribute("sym_name");
  for (const ir::Op& known : target.globals()) {
    if (!name || known.attribute("sym_name") != name) continue;
    if (known.attributes == global.attributes) return;
    fail(ErrorCode::unsupported, "the trace already has another {} called {}", global.name(), name);
  }
  ir::ValueMap values;
  ir::Builder::at_end(target.globals()).clone(global, values);
}

}  // namespace

ir::Function& link_into(ir::Module& target, const ir::Module& source, std::string_view entry) {
  for (const ir::Op& global : source.globals()) add_global(target, global);
  Copies copies;
  for (const ir::Function* function : source.functions()) {
    ir::Function& copy = target.add_copy(*function, target.unused_name("linked." + function->name()));
    copy.visibility = "private";
    copies[function->name()] = &copy;
  }
  for (const auto& [name, copy] : copies) {
    ir::walk(copy->body, [&](ir::Op& op) { op.attributes = renamed(op.attributes, copies); });
  }
  // Donation, placement and layouts describe a program's boundary, which this no longer is.
  ir::Function& linked = *copies.at(source.function(entry).name());
  linked.attributes = {};
  linked.result_attributes.clear();
  for (std::size_t i = 0; i < linked.body.arguments().size(); ++i) linked.body.argument(i)->attributes = {};
  return linked;
}

}  // namespace hilo::tracing
