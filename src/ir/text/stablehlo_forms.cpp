// The ops of StableHLO and of the func dialect whose custom form is more than operands, keywords and types.
#include "ir/op_table.hpp"
#include "ir/text/custom_form.hpp"

namespace hilo::ir::text {
namespace {

/// The type that ends the text of an attribute which Hilo does not interpret.
Type type_of_opaque(const std::string& text) {
  Source spelling(text);
  while (!spelling.at_end() && spelling.peek() != '<') spelling.take(1);
  spelling.bracketed();
  spelling.expect(':');
  return read_type(spelling);
}

void read_constant(CustomForm& form) {
  Source& source = form.source;
  if (source.accept('(')) {  // A quantised constant, whose type is not that of its value.
    source.expect(')');
    if (source.accept('<')) {
      form.attributes();
      source.expect('>');
    }
    return form.attributes_and_types();
  }
  form.attributes();
  Attribute value = read_attribute(source);
  form.parts.result_types.push_back(value.is(AttributeKind::opaque) ? type_of_opaque(value.as_string())
                                                                    : value.as_dense().type());
  form.parts.add("value", std::move(value));
}

void read_return(CustomForm& form) {
  form.attributes();
  form.operands();
  form.attributes();
  if (form.parts.operands.empty()) return;
  form.source.expect(':');
  form.parts.operand_types = read_types(form.source);
}

void read_barrier(CustomForm& form) {
  form.attributes();
  if (form.source.accept('(')) return form.source.expect(')');
  form.operands();
  if (!form.parts.operands.empty()) form.attributes_and_types();
}

void read_compare(CustomForm& form) {
  form.attribute("comparison_direction");
  for (int i = 0; i < 2; ++i) {
    form.source.expect(',');
    form.operand();
  }
  if (form.source.accept(',')) form.attribute("compare_type");
}

void read_slice(CustomForm& form) {
  Source& source = form.source;
  form.operand();
  Dims starts;
  Dims limits;
  Dims strides;
  source.list('[', ']', [&] {
    starts.push_back(source.integer());
    source.expect(':');
    limits.push_back(source.integer());
    strides.push_back(source.accept(':') ? source.integer() : 1);
  });
  form.parts.add("limit_indices", Attribute::integers(std::move(limits)));
  form.parts.add("start_indices", Attribute::integers(std::move(starts)));
  form.parts.add("strides", Attribute::integers(std::move(strides)));
}

void read_reduce_precision(CustomForm& form) {
  form.operand();
  form.source.expect(',');
  form.source.expect_key("format");
  for (const auto& [letter, name] : {std::pair('e', "exponent_bits"), std::pair('m', "mantissa_bits")}) {
    form.source.expect(letter);
    form.attribute(name);
  }
}

void read_dot_general(CustomForm& form) {
  Source& source = form.source;
  for (int i = 0; i < 2; ++i) {
    form.operand();
    source.expect(',');
  }
  Dictionary fields;
  const auto read_pair = [&](std::string_view left, std::string_view right) {
    fields.set(left, Attribute::integers(source.integers()));
    source.expect('x');
    fields.set(right, Attribute::integers(source.integers()));
    source.accept(',');
  };
  if (source.accept_key("batching_dims")) read_pair("lhs_batching_dimensions", "rhs_batching_dimensions");
  source.expect_key("contracting_dims");
  read_pair("lhs_contracting_dimensions", "rhs_contracting_dimensions");
  form.parts.add("dot_dimension_numbers", Attribute::record("stablehlo.dot", std::move(fields)));
  form.operands_and_keywords();
}

Attribute read_padding(Source& source) {
  Dims edges;
  source.list('[', ']', [&] {
    source.expect('[');
    edges.push_back(source.integer());
    source.expect(',');
    edges.push_back(source.integer());
    source.expect(']');
  });
  return Attribute::dense(Elements::of_integers(Type::tensor(DType::i64, {std::ssize(edges) / 2, 2}), edges));
}

void read_convolution(CustomForm& form) {
  Source& source = form.source;
  form.operands_in_parentheses();
  source.expect_key("dim_numbers");
  form.parts.add("dimension_numbers", read_convolution_layout(source));
  source.expect(',');
  source.expect_key("window");
  source.list('{', '}', [&] {
    if (source.accept_key("stride")) {
      form.attribute("window_strides");
    } else if (source.accept_key("pad")) {
      form.parts.add("padding", read_padding(source));
    } else if (source.accept_key("lhs_dilate")) {
      form.attribute("lhs_dilation");
    } else if (source.accept_key("rhs_dilate")) {
      form.attribute("rhs_dilation");
    } else if (source.accept_key("reverse")) {
      Dims flags;
      source.list('[', ']', [&] { flags.push_back(source.number(DType::boolean) != 0 ? 1 : 0); });
      form.parts.add("window_reversal", Attribute::integers(std::move(flags), DType::boolean));
    } else if (source.peek() != '}') {
      source.fail_expecting("stride, pad, lhs_dilate, rhs_dilate or reverse");
    }
  });
}

void read_composite(CustomForm& form) {
  form.attribute("name");
  form.operands();
  if (form.source.peek() != '(') return;
  form.source.list('(', ')', [&] { form.parts.regions.push_back(form.reader.read_region()); });
}

void read_while(CustomForm& form) {
  Source& source = form.source;
  std::vector<ArgumentHeader> state;
  source.list('(', ')', [&] {
    const std::size_t start = source.offset();
    const std::string_view name = source.sigil_name('%');
    source.expect('=');
    form.operand();
    state.push_back({name, start, form.parts.operands.back()->type()});
  });
  if (!state.empty()) {
    source.expect(':');
    form.parts.operand_types = form.parts.result_types = read_types(source);
  }
  form.attributes_after_keyword();
  for (const std::string_view keyword : {"cond", "do"}) {
    source.expect_word(keyword);
    form.parts.regions.push_back(form.reader.read_region(state));
  }
}

/// The body that `applies stablehlo.add` stands for.
void imply_reducer(OpParts& parts, OpKind combiner) {
  const Type scalar = Type::tensor(parts.operands.front()->type().element());
  Region& body = *parts.regions.emplace_back(std::make_unique<Region>(Types{scalar, scalar}));
  Op& combined = body.append(Op::create(combiner, {body.argument(0), body.argument(1)}, {scalar}));
  Op& returned = body.append(Op::create(OpKind::return_, {combined.result()}, {}));
  parts.implied_locations = {&body.argument(0)->location, &body.argument(1)->location, &combined.location,
                             &returned.location};
}

void read_reducer(CustomForm& form) {
  form.source.expect_word("reducer");
  std::vector<ArgumentHeader> firsts;
  std::vector<ArgumentHeader> seconds;
  while (form.source.accept('(')) {
    firsts.push_back(form.reader.read_argument());
    form.source.expect(',');
    seconds.push_back(form.reader.read_argument());
    form.source.expect(')');
  }
  firsts.insert(firsts.end(), seconds.begin(), seconds.end());
  form.parts.regions.push_back(form.reader.read_region(firsts));
}

void read_reduce(CustomForm& form) {
  Source& source = form.source;
  Values initial_values;
  do {
    source.expect('(');
    form.operand();
    source.expect_word("init");
    source.expect(':');
    initial_values.push_back(form.reader.read_operand());
    source.expect(')');
  } while (source.accept(','));
  form.parts.operands.insert(form.parts.operands.end(), initial_values.begin(), initial_values.end());
  if (source.accept_word("applies")) {
    const OpKind combiner = find_op(source.peek_word());
    if (!op_info(combiner).has(OpInfo::elementwise))
      source.fail_expecting("an op that combines two elements");
    source.word();
    imply_reducer(form.parts, combiner);
  }
  source.expect_word("across");
  source.expect_key("dimensions");
  form.attribute("dimensions");
  form.attributes_and_types();
  if (form.parts.regions.empty()) read_reducer(form);
}

/// The ops that end in the usual attributes and types.
bool read_opening(CustomForm& form) {
  switch (form.parts.kind) {
    case OpKind::compare:
      read_compare(form);
      return true;
    case OpKind::slice:
      read_slice(form);
      return true;
    case OpKind::reduce_precision:
      read_reduce_precision(form);
      return true;
    case OpKind::dot_general:
      read_dot_general(form);
      return true;
    case OpKind::convolution:
      read_convolution(form);
      return true;
    case OpKind::composite:
      read_composite(form);
      return true;
    case OpKind::get_tuple_element:
      form.operand();
      form.source.expect('[');
      form.attribute("index");
      form.source.expect(']');
      return true;
    case OpKind::custom_call:
      form.parts.add("call_target_name", Attribute::string(form.source.symbol()));
      form.operands_in_parentheses();
      return true;
    case OpKind::func_call:
      form.parts.add("callee", Attribute::symbol(form.source.symbol()));
      form.operands_in_parentheses();
      return true;
    default:
      return false;
  }
}

}  // namespace

bool read_stablehlo_form(CustomForm& form) {
  switch (form.parts.kind) {
    case OpKind::constant:
    case OpKind::chlo_constant:
    case OpKind::sdy_constant:
      read_constant(form);
      return true;
    case OpKind::return_:
    case OpKind::func_return:
    case OpKind::sdy_return:
      read_return(form);
      return true;
    case OpKind::optimization_barrier:
      read_barrier(form);
      return true;
    case OpKind::while_:
      read_while(form);
      return true;
    case OpKind::reduce:
      read_reduce(form);
      return true;
    default:
      if (!read_opening(form)) return false;
      form.attributes_and_types();
      return true;
  }
}

}  // namespace hilo::ir::text
