// Writing the attributes that StableHLO, CHLO and Shardy define.
#include <algorithm>
#include <optional>

#include "core/fail.hpp"
#include "ir/literals.hpp"
#include "ir/text/attribute_printer.hpp"
#include "ir/text/records.hpp"

namespace hilo::ir::text {
namespace {

void append_integers(std::string& out, const Dims& values) {
  out += '[';
  append_each(out, values, [&](std::int64_t value) { append_integer(out, value); });
  out += ']';
}

void append_fields(std::string& out, const Attribute& record, const RecordForm& form, Version target) {
  std::string_view gap;
  for (const auto& [name, kind] : form.fields) {
    const Attribute& value = record[name];
    if (!value && kind != RecordField::integer && kind != RecordField::path) continue;
    out.append(std::exchange(gap, ", ")).append(name).append(" = ");
    if (kind == RecordField::integer) {
      append_integer(out, value.integer_or(0));
    } else if (kind == RecordField::real) {
      append_float(out, DType::f64, float_to_bits(DType::f64, value.as_double()));
    } else if (kind == RecordField::attribute) {
      append_attribute(out, value, target);
    } else {
      append_integers(out, value.as_integers());
    }
  }
}

/// Empty unless the numbers of each part are a permutation.
std::optional<std::string> convolution_layout(const Attribute& record) {
  std::string layout;
  for (const ConvolutionPart& part : convolution_parts) {
    const Dims& spatial = record[part.spatial_field].as_integers();
    std::vector<std::string> labels(spatial.size() + 2);
    const auto label = [&](std::int64_t axis, std::string name) {
      if (axis >= 0 && axis < std::ssize(labels)) labels[static_cast<std::size_t>(axis)] = std::move(name);
    };
    label(record[part.first_field].integer_or(0), {part.first_letter});
    label(record[part.second_field].integer_or(0), {part.second_letter});
    for (std::size_t i = 0; i < spatial.size(); ++i) label(spatial[i], std::to_string(i));
    if (std::ranges::any_of(labels, &std::string::empty)) return std::nullopt;
    layout += formatted("{}[{}]", part.prefix, joined(labels));
  }
  return layout;
}

// Shardy's attributes are written here without their names, as they stand inside one another.

using Append = void (*)(std::string&, const Attribute&);

void append_list(std::string& out, std::string_view open, const Attribute& list, Append append, char close) {
  out += open;
  append_each(out, list.as_list(), [&](const Attribute& item) { append(out, item); });
  out += close;
}

void append_axis_name(std::string& out, const Attribute& name) { append_string(out, name.as_string()); }

void append_axis_ref(std::string& out, const Attribute& axis) {
  append_axis_name(out, axis["name"]);
  if (axis["size"]) out += formatted(":({}){}", axis["pre_size"].integer_or(1), axis["size"].as_integer());
}

void append_mesh_axis(std::string& out, const Attribute& axis) {
  append_axis_name(out, axis["name"]);
  out += '=';
  append_integer(out, axis["size"].as_integer());
}

void append_mesh(std::string& out, const Attribute& mesh) {
  append_list(out, "<[", mesh["axes"], append_mesh_axis, ']');
  if (mesh["device_ids"]) {
    out += ", device_ids=";
    append_integers(out, mesh["device_ids"].as_integers());
  }
  out += '>';
}

void append_dimension_sharding(std::string& out, const Attribute& dimension) {
  append_list(out, "{", dimension["axes"], append_axis_ref, '}');
  if (!dimension["is_closed"].bool_or(true)) {
    out.insert(out.size() - 1, dimension["axes"].as_list().empty() ? "?" : ", ?");
  }
  if (dimension["priority"]) out += formatted("p{}", dimension["priority"].as_integer());
}

void append_sharding(std::string& out, const Attribute& sharding) {
  if (const Attribute& mesh = sharding["mesh"]; mesh.is(AttributeKind::symbol)) {
    out += "<@";
    append_name(out, mesh.as_string());
  } else {
    out += "<mesh";
    append_mesh(out, mesh);
  }
  append_list(out, ", [", sharding["dims"], append_dimension_sharding, ']');
  if (!sharding["replicated"].as_list().empty()) {
    append_list(out, ", replicated={", sharding["replicated"], append_axis_ref, '}');
  }
  if (!sharding["unreduced"].as_list().empty()) {
    out.append(", unreduced=").append(sharding["reduction"].string_or(""));
    append_list(out, "{", sharding["unreduced"], append_axis_ref, '}');
  }
  out += '>';
}

void append_shardings(std::string& out, const Attribute& record) {
  append_list(out, "<[", record["shardings"], append_sharding, ']');
  out += '>';
}

void append_manual_axes(std::string& out, const Attribute& record) {
  append_list(out, "{", record["axes"], append_axis_name, '}');
}

struct ShardyForm {
  std::string_view name, prefix;
  Append append;
  std::string_view suffix;
};

constexpr ShardyForm shardy_forms[] = {
    {"sdy.sharding", "#sdy.sharding", append_sharding, ""},
    {"sdy.sharding_per_value", "#sdy.sharding_per_value", append_shardings, ""},
    {"sdy.mesh", "#sdy.mesh", append_mesh, ""},
    {"sdy.manual_axes", "#sdy<manual_axes", append_manual_axes, ">"},
    {"sdy.mesh_axis", "#sdy<mesh_axis", append_mesh_axis, ">"},
    {"sdy.axis_ref", "#sdy<axis_ref", append_axis_ref, ">"},
    {"sdy.dimension_sharding", "#sdy<dimension_sharding", append_dimension_sharding, ">"},
};

}  // namespace

void append_record(std::string& out, const Attribute& record, Version target) {
  const std::string_view name = record.name();
  if (const RecordForm* form = find_record_form(name)) {
    out.append("#").append(name) += '<';
    if (name != "stablehlo.conv") {
      append_fields(out, record, *form, target);
    } else if (const auto layout = convolution_layout(record)) {
      out += *layout;
    } else {
      out += "raw ";
      append_fields(out, record, *form, target);
    }
    out += '>';
    return;
  }
  const auto* form = std::ranges::find(shardy_forms, name, &ShardyForm::name);
  if (form == std::end(shardy_forms))
    fail(ErrorCode::invalid_argument, "no record is named {}", in_quotes(name));
  out += form->prefix;
  form->append(out, record);
  out += form->suffix;
}

}  // namespace hilo::ir::text
