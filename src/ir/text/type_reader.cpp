// Reading types.
#include <bit>

#include "ir/text/source.hpp"

namespace hilo::ir::text {
namespace {

std::int64_t read_size(Source& source) { return source.accept('?') ? dynamic : source.integer(); }

/// Empty, with nothing read, for the forms that Hilo keeps as text: other storage types, and blocks of
/// scales.
std::optional<ElementType> read_quantized(Source& source) {
  const std::size_t start = source.offset();
  const auto give_up = [&] {
    source.seek(start);
    return std::nullopt;
  };
  source.expect('<');
  std::string spelling(source.peek() == '!' ? "" : source.word("a storage type"));
  if (spelling.starts_with('u') && !spelling.starts_with("ui")) spelling.insert(1, "i");
  const ElementType storage = ElementType::named(spelling.starts_with("si") ? spelling.substr(1) : spelling);
  if (!storage.is_integer()) return give_up();
  auto [least, greatest] = integer_range(storage);
  if (source.accept('<')) {
    least = source.integer();
    source.expect(':');
    greatest = source.integer();
    source.expect('>');
  }
  source.expect(':');
  Quantization quantization{storage, ElementType::named(source.word("a type")), least, greatest, {}, {}, {}};
  if (source.accept(':')) {
    if (source.peek() == '{') return give_up();
    quantization.axis = source.integer();
  }
  source.expect(',');
  const auto read_scale = [&] {
    quantization.scales.push_back(std::bit_cast<double>(source.number(DType::f64)));
    quantization.zero_points.push_back(source.accept(':') ? source.integer() : 0);
  };
  if (quantization.axis) {
    source.list('{', '}', read_scale);
  } else {
    read_scale();
  }
  source.expect('>');
  return ElementType::quantized(std::move(quantization));
}

/// Gives nothing, with nothing read, for an encoding other than bounds.
std::optional<Dims> read_bounds(Source& source) {
  Dims bounds;
  const auto read_bound = [&] { bounds.push_back(read_size(source)); };
  if (source.accept_word("#stablehlo.bounds")) {
    source.list('<', '>', read_bound);
  } else if (source.accept_word("#stablehlo.type_extensions")) {
    source.expect('<');
    source.expect_key("bounds");
    source.list('[', ']', read_bound);
    source.expect('>');
  } else {
    return std::nullopt;
  }
  return bounds;
}

/// From the `<` on.
Type read_tensor(Source& source) {
  source.expect('<');
  if (source.accept('*')) {
    source.expect('x');
    const Type element = read_type(source);
    source.expect('>');
    return Type::opaque(formatted("tensor<*x{}>", element));
  }
  Dims dims;
  while (is_digit(source.peek()) || source.peek() == '?') {
    dims.push_back(read_size(source));
    source.expect('x');
  }
  const Type scalar = read_type(source);
  const ElementType element =
      scalar.kind() == TypeKind::scalar ? scalar.element() : ElementType::named(to_string(scalar));
  std::optional<Dims> bounds = source.accept(',') ? read_bounds(source) : Dims();
  if (!bounds) {
    const std::string encoding = to_string(read_attribute(source));
    Source spelt_out(encoding);  // It may have been an alias of bounds.
    bounds = read_bounds(spelt_out);
    if (!bounds) {
      source.expect('>');
      std::string spelling = to_string(Type::tensor(element, std::move(dims)));
      return Type::opaque(spelling.insert(spelling.size() - 1, ", " + encoding));
    }
  }
  Type type = Type::tensor(element, std::move(dims), std::move(*bounds));
  source.expect('>');
  return type;
}

/// Nearly every type of a program is a tensor that has been seen before.
Type read_known_tensor(Source& source) {
  constexpr std::size_t longest_spelling = 96;
  const std::string_view ahead = source.rest().substr(0, longest_spelling);
  const std::string_view spelling = ahead.substr(0, ahead.find('>') + 1);
  if (const Type* known = source.known_types.find(spelling)) {
    source.take(spelling.size());
    return *known;
  }
  source.expect_word("tensor");
  const Type type = read_tensor(source);
  if (!spelling.empty() && spelling.find_first_of("!#/,(") == std::string_view::npos &&
      spelling.find('<') == spelling.rfind('<')) {
    source.known_types.add(spelling, type);
  }
  return type;
}

Types read_members(Source& source, char open, char close) {
  Types members;
  source.list(open, close, [&] { members.push_back(read_type(source)); });
  return members;
}

Type read_dialect_type(Source& source) {
  const std::size_t start = source.offset();
  const std::string_view name = source.sigil_name('!');
  if (name == "!stablehlo.token") return Type::token();
  if (name == "!stablehlo.future") return Type::future(read_members(source, '<', '>'));
  if (name == "!quant.uniform") {
    if (auto element = read_quantized(source)) return Type::scalar(std::move(*element));
  }
  if (source.peek() == '<') return Type::opaque(std::string(name) + source.opaque_body());
  if (name.find('.') != std::string_view::npos) return Type::opaque(std::string(name));
  return source.expand_alias(name, start).as_type();
}

/// Whether a word is spelt like a number type, as those of a newer MLIR will be.
bool looks_like_number_type(std::string_view word) {
  const std::size_t digit = word.find_first_of("0123456789");
  const std::string_view prefix = word.substr(0, digit);
  return digit != std::string_view::npos && (prefix == "i" || prefix == "si" || prefix == "ui" ||
                                             prefix == "f" || prefix == "bf" || prefix == "tf");
}

}  // namespace

Type read_type(Source& source) {
  const Source::Nested nested(source);
  if (source.at_word("tensor")) return read_known_tensor(source);
  if (source.peek() == '!') return read_dialect_type(source);
  if (source.peek() == '(') {
    const FunctionType type = read_function_type(source);
    return Type::opaque(formatted("({}) -> ({})", joined(type.inputs), joined(type.results)));
  }
  const std::string_view word = source.peek_word();
  if (word == "index" || looks_like_number_type(word)) return Type::scalar(ElementType::named(source.word()));
  if (source.accept_word("tuple")) return Type::tuple(read_members(source, '<', '>'));
  if (source.accept_word("complex")) {
    source.expect('<');
    const Type part = read_type(source);
    source.expect('>');
    return Type::scalar(ElementType::named(formatted("complex<{}>", part)));
  }
  if (source.accept_word("none")) return Type::opaque("none");
  if (word != "memref" && word != "vector") source.fail_expecting("a type");
  source.word();
  return Type::opaque(std::string(word) + source.opaque_body());
}

Types read_types(Source& source) {
  Types types;
  do {
    types.push_back(read_type(source));
  } while (source.accept(','));
  return types;
}

Types read_result_types(Source& source) {
  return source.peek() == '(' ? read_members(source, '(', ')') : Types{read_type(source)};
}

FunctionType read_function_type(Source& source) {
  Types inputs = read_members(source, '(', ')');
  source.expect("->");
  return {std::move(inputs), read_result_types(source)};
}

}  // namespace hilo::ir::text
