// By name: callbacks, hooks, feeds and custom calls.
#include <algorithm>
#include <hilo/ops/host.hpp>

#include "trace/by_name.hpp"
#include "trace/operation.hpp"

namespace hilo::tracing {
namespace {

std::vector<Type> types_in(const Call& call, std::string_view name) {
  const std::string listed = call.text(name);
  std::vector<Type> types;
  for (const std::string_view type : split(listed, ' ')) types.push_back(Type::parse(type));
  return types;
}

Attributes config_in(const Call& call) {
  constexpr std::string_view prefix = "config.";
  Attributes config;
  for (const auto& [name, value] : call.attributes) {
    if (name.starts_with(prefix)) config.emplace(name.substr(prefix.size()), value);
  }
  return config;
}

/// The layouts stand one after another, so the ranks tell them apart.
std::vector<Layout> layouts_in(const Call& call, std::string_view name, const std::vector<Type>& types) {
  if (!call.has(name)) return {};
  const Dims axes = call.dims(name);
  std::size_t total = 0;
  for (const Type& type : types) total += type.rank();
  require(axes.size() == total, "the attribute {} must list {} axes", name, total);
  std::vector<Layout> layouts;
  for (auto next = axes.begin(); const Type& type : types) {
    layouts.emplace_back(next, next + std::ssize(type.dims()));
    next += std::ssize(type.dims());
  }
  return layouts;
}

std::map<std::size_t, std::size_t> aliases_in(const Call& call) {
  const Dims pairs = call.dims("aliases");
  require(pairs.size() % 2 == 0 && std::ranges::none_of(pairs, [](std::int64_t i) { return i < 0; }),
          "the attribute aliases must list pairs of a result and an operand");
  std::map<std::size_t, std::size_t> aliases;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    require(aliases.emplace(pairs[i], pairs[i + 1]).second, "result {} is an alias twice", pairs[i]);
  }
  return aliases;
}

Values call_kernel(const Call& call) {
  const std::vector<Type> results = types_in(call, "results");
  std::vector<Type> operands;
  for (const Operand& operand : call.operands) operands.push_back(operand.type());
  const std::int64_t version = call.integer("api_version", CustomCallOptions().api_version);
  require(std::in_range<int>(version), "there is no api_version {}", version);
  return custom_call(call.text("target"), call.operands, results,
                     {config_in(call), call.flag("ordered"), layouts_in(call, "operand_layouts", operands),
                      layouts_in(call, "result_layouts", results), aliases_in(call),
                      static_cast<int>(version), call.text("opaque")});
}

}  // namespace

void add_host_operations(OperationTable& table) {
  table.add({"callback", "operands...", "name results? ordered? config.*"}, [](const Call& call) {
    return callback(call.text("name"), call.operands, types_in(call, "results"),
                    {config_in(call), call.flag("ordered")});
  });
  table.add({"hook", "operands...", "name config.*"}, [](const Call& call) {
    hook(call.text("name"), call.operands, config_in(call));
    return Values();
  });
  table.add({"infeed", "", "types channel?"},
            [](const Call& call) { return infeed(types_in(call, "types"), call.integer("channel")); });
  table.add({"outfeed", "item...", "channel?"}, [](const Call& call) {
    outfeed(call.operands, call.integer("channel"));
    return Values();
  });
  table.add(
      {"custom_call", "operands...",
       "target results? ordered? operand_layouts? result_layouts? aliases? api_version? opaque? config.*"},
      call_kernel);
}

}  // namespace hilo::tracing
