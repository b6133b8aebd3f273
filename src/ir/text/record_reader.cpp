// Reading the attributes that StableHLO, CHLO and Shardy define.
#include <algorithm>

#include "ir/op_table.hpp"
#include "ir/text/records.hpp"
#include "ir/text/source.hpp"

namespace hilo::ir::text {
namespace {

Attribute read_field(Source& source, RecordField::Kind kind) {
  if (kind == RecordField::integer) return Attribute::integer(source.integer());
  if (kind == RecordField::real) return Attribute::float_bits(source.number(DType::f64), DType::f64);
  return kind == RecordField::attribute ? read_attribute(source) : Attribute::integers(source.integers());
}

/// Up to and including the closing bracket, before which a comma may stand.
Attribute read_fields(Source& source, const RecordForm& form) {
  std::vector<NamedAttribute> given;
  while (source.peek() != '>') {
    const std::size_t start = source.offset();
    const std::string_view name = source.word("a field");
    source.expect('=');
    const auto field = std::ranges::find(form.fields, name, &RecordField::name);
    if (field == form.fields.end()) {
      source.fail_at(start, ErrorCode::unsupported, "Hilo knows no field {} of {}", in_quotes(name),
                     form.name);
    }
    given.push_back({std::string(name), read_field(source, field->kind)});
    if (!source.accept(',')) break;
  }
  Dictionary fields(std::move(given));
  for (const auto& [name, kind] : form.fields) {
    if (fields[name]) continue;
    if (kind == RecordField::attribute)
      fail(ErrorCode::invalid_argument, "{} lacks the field {}", form.name, name);
    if (kind == RecordField::integer) fields.set(name, Attribute::integer(0));
  }
  source.expect('>');
  return Attribute::record(std::string(form.name), std::move(fields));
}

void read_convolution_part(Source& source, const ConvolutionPart& part, Dictionary& fields) {
  source.expect(part.prefix);
  const std::size_t start = source.offset();
  std::vector<std::pair<std::int64_t, std::int64_t>> spatial;  // Each label, and its axis.
  std::int64_t axis = 0;
  const auto accept_letter = [&](char letter, std::string_view field) {
    if (fields[field] || !source.accept(letter)) return false;
    fields.set(field, Attribute::integer(axis));
    return true;
  };
  source.list('[', ']', [&] {
    if (!accept_letter(part.first_letter, part.first_field) &&
        !accept_letter(part.second_letter, part.second_field) && !source.accept('?')) {
      spatial.emplace_back(source.integer(), axis);
    }
    ++axis;
  });
  std::ranges::sort(spatial);
  Dims axes;
  for (const auto& [label, place] : spatial) {
    if (label == std::ssize(axes)) axes.push_back(place);
  }
  if (axes.size() != spatial.size() || !fields[part.first_field] || !fields[part.second_field]) {
    source.fail_at(start, ErrorCode::invalid_argument, "this list needs {}, {}, and each number from 0 once",
                   part.first_letter, part.second_letter);
  }
  fields.set(part.spatial_field, Attribute::integers(std::move(axes)));
}

Attribute read_list(Source& source, char open, char close, Attribute (*read_item)(Source&)) {
  std::vector<Attribute> items;
  source.list(open, close, [&] { items.push_back(read_item(source)); });
  return Attribute::list(std::move(items));
}

Attribute read_axis_name(Source& source) { return Attribute::string(source.string()); }

Attribute read_axis_ref(Source& source) {
  Dictionary fields{{"name", read_axis_name(source)}};
  if (source.accept(':')) {
    source.expect('(');
    fields.set("pre_size", Attribute::integer(source.integer()));
    source.expect(')');
    fields.set("size", Attribute::integer(source.integer()));
  }
  return Attribute::record("sdy.axis_ref", std::move(fields));
}

Attribute read_mesh_axis(Source& source) {
  Dictionary fields{{"name", read_axis_name(source)}};
  source.expect('=');
  fields.set("size", Attribute::integer(source.integer()));
  return Attribute::record("sdy.mesh_axis", std::move(fields));
}

Attribute read_mesh(Source& source) {
  source.expect('<');
  Dictionary fields{{"axes", read_list(source, '[', ']', read_mesh_axis)}};
  if (source.accept(',')) {
    source.expect_key("device_ids");
    fields.set("device_ids", Attribute::integers(source.integers()));
  }
  source.expect('>');
  return Attribute::record("sdy.mesh", std::move(fields));
}

Attribute read_dimension_sharding(Source& source) {
  std::vector<Attribute> axes;
  bool is_closed = true;
  source.list('{', '}', [&] {
    if (!is_closed) source.fail_expecting("nothing after the question mark");
    is_closed = !source.accept('?');
    if (is_closed) axes.push_back(read_axis_ref(source));
  });
  Dictionary fields{{"axes", Attribute::list(std::move(axes))}, {"is_closed", Attribute::boolean(is_closed)}};
  if (source.accept('p')) fields.set("priority", Attribute::integer(source.integer()));
  return Attribute::record("sdy.dimension_sharding", std::move(fields));
}

Attribute read_sharding(Source& source) {
  source.expect('<');
  Dictionary fields{
      {"mesh", source.accept_word("mesh") ? read_mesh(source) : Attribute::symbol(source.symbol())}};
  source.expect(',');
  fields.set("dims", read_list(source, '[', ']', read_dimension_sharding));
  while (source.accept(',')) {
    const std::size_t start = source.offset();
    const std::string_view name = source.word();
    if (name != "replicated" && name != "unreduced") {
      source.fail_at(start, ErrorCode::unsupported, "Hilo knows no field {} of a sharding", in_quotes(name));
    }
    source.expect('=');
    if (name == "unreduced" && !source.accept_word("sum") && source.peek() != '{') {
      fields.set("reduction", Attribute::string(std::string(source.word("a reduction"))));
    }
    const Attribute axes = read_list(source, '{', '}', read_axis_ref);
    if (!axes.as_list().empty()) fields.set(name, axes);
  }
  source.expect('>');
  return Attribute::record("sdy.sharding", std::move(fields));
}

}  // namespace

Attribute read_shardings(Source& source) {
  return Attribute::record("sdy.sharding_per_value",
                           {{"shardings", read_list(source, '[', ']', read_sharding)}});
}

Attribute read_convolution_layout(Source& source) {
  Dictionary fields;
  for (const ConvolutionPart& part : convolution_parts) read_convolution_part(source, part, fields);
  return Attribute::record("stablehlo.conv", std::move(fields));
}

Attribute read_enumerator(Source& source, std::string_view enumeration) {
  const std::size_t start = source.offset();
  const std::string_view value = source.word("the name of a choice");
  if (std::ranges::count(enumeration_values(enumeration), value) == 0) {
    source.fail_at(start, ErrorCode::unsupported, "Hilo knows no {} named {}", enumeration, in_quotes(value));
  }
  return Attribute::enumeration(std::string(enumeration), std::string(value));
}

Attribute read_record(Source& source, std::string_view name) {
  if (name == "sdy.sharding") return read_sharding(source);
  if (name == "sdy.mesh") return read_mesh(source);
  if (name == "sdy.mesh_axis") return read_mesh_axis(source);
  if (name == "sdy.axis_ref") return read_axis_ref(source);
  if (name == "sdy.dimension_sharding") return read_dimension_sharding(source);
  if (name == "sdy.manual_axes") {
    return Attribute::record("sdy.manual_axes", {{"axes", read_list(source, '{', '}', read_axis_name)}});
  }
  const RecordForm* form = find_record_form(name);
  if (form == nullptr && name != "sdy.sharding_per_value") return {};
  source.expect('<');
  if (form != nullptr && (name != "stablehlo.conv" || source.accept_word("raw")))
    return read_fields(source, *form);
  Attribute record = form != nullptr ? read_convolution_layout(source) : read_shardings(source);
  source.expect('>');
  return record;
}

Attribute read_dialect_attribute(Source& source, std::string_view name) {
  name.remove_prefix(1);
  const std::size_t start = source.offset();
  const bool is_dotted = name.find('.') != std::string_view::npos;
  if (is_dotted && enumeration_values(name).empty()) return read_record(source, name);
  // The other spelling has the attribute's own name inside the brackets: #stablehlo<precision HIGH>.
  source.expect('<');
  std::string full_name(name);
  if (!is_dotted) full_name.append(".").append(source.take(source.peek_word().size()));
  Attribute known = enumeration_values(full_name).empty() ? read_record(source, full_name)
                                                          : read_enumerator(source, full_name);
  if (known) {
    source.expect('>');
  } else {
    source.seek(start);
  }
  return known;
}

}  // namespace hilo::ir::text
