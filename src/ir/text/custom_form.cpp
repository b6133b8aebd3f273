#include "ir/text/custom_form.hpp"

#include <algorithm>

#include "ir/op_table.hpp"

namespace hilo::ir::text {
namespace {

struct Keyword {
  OpKind op;
  std::string_view word;
  std::string_view attribute;
};

/// The keywords that are not simply the name of their attribute.
constexpr Keyword keywords[] = {
    {OpKind::broadcast_in_dim, "dims", "broadcast_dimensions"},
    {OpKind::broadcast, "sizes", "broadcast_sizes"},
    {OpKind::concatenate, "dim", "dimension"},
    {OpKind::dot, "precision", "precision_config"},
    {OpKind::dot_general, "precision", "precision_config"},
    {OpKind::dynamic_broadcast_in_dim, "dims", "broadcast_dimensions"},
    {OpKind::dynamic_iota, "dim", "iota_dimension"},
    {OpKind::dynamic_slice, "sizes", "slice_sizes"},
    {OpKind::einsum, "config", "einsum_config"},
    {OpKind::fft, "length", "fft_length"},
    {OpKind::fft, "type", "fft_type"},
    {OpKind::get_dimension_size, "dim", "dimension"},
    {OpKind::iota, "dim", "iota_dimension"},
    {OpKind::pad, "high", "edge_padding_high"},
    {OpKind::pad, "interior", "interior_padding"},
    {OpKind::pad, "low", "edge_padding_low"},
    {OpKind::reverse, "dims", "dimensions"},
    {OpKind::rng, "distribution", "rng_distribution"},
    {OpKind::rng_bit_generator, "algorithm", "rng_algorithm"},
    {OpKind::set_dimension_size, "dim", "dimension"},
    {OpKind::transpose, "dims", "permutation"},
    {OpKind::unary_einsum, "config", "einsum_config"},
};

Attribute read_precisions(Source& source) {
  std::vector<Attribute> precisions;
  source.list('[', ']', [&] { precisions.push_back(read_enumerator(source, "stablehlo.precision")); });
  return Attribute::list(std::move(precisions));
}

Attribute read_short_attribute(Source& source, const AttributeSpec& spec) {
  if (source.peek() == '#' || source.at_word("array") || source.at_word("dense"))
    return read_attribute(source);
  if (spec.name == "precision_config") return read_precisions(source);
  if (spec.name == "tolerance") return Attribute::float_bits(source.number(DType::f64), DType::f64);
  switch (spec.kind) {
    case AttributeKind::integer: {
      const ElementType type = spec.detail.empty() ? DType::i64 : ElementType::named(spec.detail);
      return Attribute::integer(static_cast<std::int64_t>(source.number(type)), type);
    }
    case AttributeKind::integers:
      return Attribute::integers(source.integers());
    case AttributeKind::string:
      return Attribute::string(source.string());
    case AttributeKind::enumeration:
      return read_enumerator(source, spec.detail);
    case AttributeKind::record:
      return spec.detail == "sdy.sharding_per_value" ? read_shardings(source)
                                                     : read_record(source, spec.detail);
    default:
      return read_attribute(source);
  }
}

}  // namespace

void CustomForm::operands() {
  if (source.peek() != '%') return;
  do {
    operand();
  } while (source.accept(','));
}

void CustomForm::operands_in_parentheses() {
  source.list('(', ')', [&] { operand(); });
}

void CustomForm::operands_and_keywords() {
  while (source.peek() == '%' || starts_word(source.peek())) {
    if (source.peek() == '%') {
      operand();
    } else {
      keyword();
    }
    source.accept(',');
  }
}

void CustomForm::keyword() {
  const std::size_t start = source.offset();
  std::string_view name = source.word();
  if (!source.accept('=')) {
    source.seek(start);
    source.fail_expecting("an operand, a keyword with its value, or a colon");
  }
  for (const Keyword& known : keywords) {
    if (known.op == parts.kind && known.word == name) name = known.attribute;
  }
  if (std::ranges::count(op_info(parts.kind).attributes, name, &AttributeSpec::name) == 0) {
    source.fail_at(start, ErrorCode::unsupported, "Hilo knows no keyword {} of {}", in_quotes(name),
                   parts.kind);
  }
  attribute(name);
}

void CustomForm::attribute(std::string_view name) {
  parts.add(name, read_short_attribute(source, *std::ranges::find(op_info(parts.kind).attributes, name,
                                                                  &AttributeSpec::name)));
}

void CustomForm::attributes() {
  if (source.peek() == '{' && source.peek(1) != '-') read_entries(source, parts.attributes);
}

void CustomForm::attributes_after_keyword() {
  if (source.accept_word("attributes")) read_entries(source, parts.attributes);
}

void CustomForm::attributes_and_types() {
  attributes();
  source.expect(':');
  Types types = source.peek() == '(' ? read_result_types(source) : read_types(source);
  if (source.accept("->")) {
    parts.operand_types = std::move(types);
    parts.result_types = read_result_types(source);
  } else if (types.empty()) {
    source.fail_expecting("'->'");
  } else {
    short_types(std::move(types));
  }
}

/// The spellings with no arrow, in which types that follow from others are left out.
void CustomForm::short_types(Types types) {
  const std::size_t count = parts.operands.size();
  const Type last = types.back();
  if (parts.kind == OpKind::optimization_barrier) {
    parts.operand_types = parts.result_types = std::move(types);
    return;
  }
  if (parts.kind == OpKind::tuple && types.size() == 1) {
    parts.operand_types.assign(last.members().begin(), last.members().end());
  } else if (parts.kind == OpKind::complex && types.size() == 1) {
    parts.operand_types.assign(count, last.with_element(stored_type(last.element())));
  } else {
    // The last type stands for all the remaining operands, as in `select %p, %a, %b : P, T`.
    if (types.size() == 1 || types.size() < count) types.resize(count, last);
    parts.operand_types = std::move(types);
  }
  if (op_info(parts.kind).results != 0) parts.result_types.push_back(last);
}

void read_custom_form(OpReader& reader, OpParts& parts) {
  CustomForm form(reader, parts);
  if (read_stablehlo_form(form) || read_dialect_form(form)) return;
  form.operands_and_keywords();
  form.attributes_and_types();
}

}  // namespace hilo::ir::text
