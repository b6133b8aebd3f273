// The encodings of Shardy's attributes. Shardy gives a changed attribute a new code and keeps the old one.
#include <array>
#include <utility>

#include "ir/bytecode/dialects.hpp"
#include "ir/literals.hpp"

namespace hilo::ir::bytecode {
namespace {

/// A list of records of one kind.
Attribute read_records(Fields& fields, std::string_view name) {
  std::vector<Attribute> items = fields.attributes();
  for (const Attribute& item : items) {
    if (item.name() != name) damaged("it has {} in place of a {}", item.kind(), name);
  }
  return Attribute::list(std::move(items));
}

Attribute read_optional_axes(Fields& fields) {
  const Attribute axes = read_records(fields, "sdy.axis_ref");
  return axes.as_list().empty() ? Attribute() : axes;
}

Attribute read_manual_axes(Fields& fields) {
  auto names = fields.list([&] { return Attribute::string(fields.string_attribute()); });
  return Attribute::record("sdy.manual_axes", {{"axes", Attribute::list(std::move(names))}});
}

Attribute read_mesh_axis(Fields& fields) {
  return Attribute::record("sdy.mesh_axis", {{"name", Attribute::string(fields.string())},
                                             {"size", Attribute::integer(fields.signed_varint())}});
}

Attribute read_mesh(Fields& fields) {
  return Attribute::record("sdy.mesh", {{"axes", read_records(fields, "sdy.mesh_axis")},
                                        {"device_ids", Attribute::integers(fields.integers())}});
}

Attribute read_sub_axis(Fields& fields) {
  return Attribute::record(std::string(sub_axis_part),
                           {{"pre_size", Attribute::integer(fields.signed_varint())},
                            {"size", Attribute::integer(fields.signed_varint())}});
}

Attribute read_axis_ref(Fields& fields) {
  const Attribute name = Attribute::string(fields.string());
  const auto [index, is_part] = fields.flagged();
  const Attribute part = is_part ? fields.part(index) : Attribute();
  if (part && part.name() != sub_axis_part) damaged("it has {} in place of a sub-axis", part.kind());
  return Attribute::record("sdy.axis_ref",
                           {{"name", name}, {"pre_size", part["pre_size"]}, {"size", part["size"]}});
}

Attribute read_dimension_sharding(Fields& fields) {
  Dictionary record{{"axes", read_records(fields, "sdy.axis_ref")},
                    {"is_closed", Attribute::boolean(fields.boolean())}};
  if (const auto [priority, is_present] = fields.flagged(); is_present) {
    record.set("priority", Attribute::integer(static_cast<std::int64_t>(priority)));
  }
  return Attribute::record("sdy.dimension_sharding", std::move(record));
}

/// The second revision adds the unreduced axes, and the third how they are to be reduced.
Attribute read_sharding(Fields& fields, int revision) {
  Dictionary record{{"mesh", fields.attribute()},
                    {"dims", read_records(fields, "sdy.dimension_sharding")},
                    {"replicated", read_optional_axes(fields)}};
  const Attribute& mesh = record["mesh"];
  if (!mesh.is(AttributeKind::symbol) && mesh.name() != "sdy.mesh") damaged("a sharding has no mesh");
  if (revision >= 2) record.set("unreduced", read_optional_axes(fields));
  if (revision >= 3) {
    constexpr auto reductions = std::to_array<std::string_view>({"sum", "max", "min"});
    const auto number = static_cast<std::uint64_t>(fields.signed_varint());
    if (number >= reductions.size())
      fields.container().unsupported(formatted("Shardy's reduction {}", number));
    if (number > 0) record.set("reduction", Attribute::string(std::string(reductions.at(number))));
  }
  return Attribute::record("sdy.sharding", std::move(record));
}

Attribute read_sharding_per_value(Fields& fields) {
  return Attribute::record("sdy.sharding_per_value", {{"shardings", read_records(fields, "sdy.sharding")}});
}

// The IR keeps the rest as text, `#sdy<mnemonic body>`. One inside another shows only its body.

Attribute spelt(std::string_view mnemonic, std::string_view body) {
  return Attribute::opaque(formatted("#sdy<{}{}>", mnemonic, body));
}

std::string read_bodies(Fields& fields, std::string_view mnemonic) {
  const std::vector<Attribute> items = fields.attributes();
  fields.pay_for_text();
  const std::string prefix = formatted("#sdy<{}", mnemonic);
  std::string text;
  append_each(text, items, [&](const Attribute& item) {
    const std::string_view whole = item.as_string();
    if (!whole.starts_with(prefix)) damaged("it has something else in place of a sdy.{}", mnemonic);
    text += trimmed(whole.substr(prefix.size(), whole.size() - prefix.size() - 1));
  });
  return text;
}

std::string read_axes_text(Fields& fields) {
  const Attribute axes = read_records(fields, "sdy.axis_ref");
  fields.pay_for_text();
  std::string text = "{";
  append_each(text, axes.as_list(), [&](const Attribute& axis) {
    append_string(text, axis["name"].as_string());
    if (axis["size"]) text += formatted(":({}){}", axis["pre_size"].as_integer(), axis["size"].as_integer());
  });
  return text + "}";
}

Attribute read_all_to_all_parameter(Fields& fields) {
  const std::string axes = read_axes_text(fields);
  const std::int64_t source = fields.signed_varint();
  return spelt("all_to_all_param", formatted("{}: {}->{}", axes, source, fields.signed_varint()));
}

/// From i to z, and then z_1 and on.
std::string factor_name(std::int64_t factor) {
  constexpr std::int64_t last_letter = 'z' - 'i';
  if (factor < 0) damaged("a sharding rule has the factor {}", factor);
  return factor <= last_letter ? std::string(1, static_cast<char>('i' + factor))
                               : formatted("z_{}", factor - last_letter);
}

std::string read_factors(Fields& fields, std::string_view separator) {
  return joined(fields.list([&] { return factor_name(fields.signed_varint()); }), separator);
}

Attribute read_sharding_rule(Fields& fields) {
  std::int64_t factor = 0;
  const std::string sizes =
      joined(fields.list([&] { return formatted("{}={}", factor_name(factor++), fields.signed_varint()); }));
  std::string text = formatted("#sdy.op_sharding_rule<({})", read_bodies(fields, "tensor_mapping"));
  text += formatted("->({})", read_bodies(fields, "tensor_mapping"));
  if (!sizes.empty()) text += formatted(" {{{}}}", sizes);
  for (const std::string_view role :
       {"reduction", "need_replication", "permutation", "blocked_propagation"}) {
    const std::string factors = read_factors(fields, ", ");
    if (!factors.empty()) text += formatted(" {}={{{}}}", role, factors);
  }
  return Attribute::opaque(text + (fields.boolean() ? ", custom>" : ">"));
}

Attribute read_list(Fields& fields, std::string_view mnemonic, std::string_view item_mnemonic) {
  return spelt(mnemonic, formatted("[{}]", read_bodies(fields, item_mnemonic)));
}

}  // namespace

Attribute shardy_attribute(Fields& fields, std::uint64_t code) {
  // clang-format off
  switch (code) {
    case 0: return read_manual_axes(fields);
    case 1: return read_mesh_axis(fields);
    case 2: return read_mesh(fields);
    case 3: return read_sub_axis(fields);
    case 4: return read_axis_ref(fields);
    case 5: return read_dimension_sharding(fields);
    case 6: return read_sharding(fields, 1);
    case 7: case 16: return read_sharding_per_value(fields);
    case 8: return spelt("dim_mapping ", read_factors(fields, ""));
    case 9: return read_list(fields, "tensor_mapping", "dim_mapping");
    case 10: return read_sharding_rule(fields);
    case 11: return spelt("axis_ref_list", read_axes_text(fields));
    case 12: return read_list(fields, "list_of_axis_ref_lists", "axis_ref_list");
    case 13: return read_all_to_all_parameter(fields);
    case 14: return read_list(fields, "all_to_all_param_list", "all_to_all_param");
    case 15: return read_sharding(fields, 2);
    case 17: return read_sharding(fields, 3);
    default: fields.unknown("attribute", code);
  }
  // clang-format on
}

}  // namespace hilo::ir::bytecode
