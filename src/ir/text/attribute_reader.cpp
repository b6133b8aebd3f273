// Reading MLIR's own attributes, and locations.
#include "ir/limits.hpp"
#include "ir/op.hpp"
#include "ir/text/source.hpp"

namespace hilo::ir::text {
namespace {

/// Text that Hilo does not interpret, with the type that may follow it.
Attribute opaque_with_type(Source& source, std::string text) {
  if (source.accept(':')) text += formatted(" : {}", read_type(source));
  return Attribute::opaque(std::move(text));
}

Attribute read_number(Source& source) {
  const std::size_t start = source.offset();
  const std::string_view literal = source.take(source.peek_number().size());
  if (literal.empty()) source.fail_expecting("a number");
  ElementType type = literal.find('.') == std::string_view::npos ? DType::i64 : DType::f64;
  if (source.accept(':')) {
    const Type given = read_type(source);
    if (given.kind() != TypeKind::scalar || given.element().kind() == ElementKind::complex ||
        given.element().kind() == ElementKind::quantized) {
      source.fail_at(start, ErrorCode::invalid_argument, "a number cannot have the type {}", given);
    }
    type = given.element();
    if (type.kind() == ElementKind::opaque) return Attribute::opaque(formatted("{} : {}", literal, type));
  }
  const std::size_t end = source.offset();
  source.seek(start);
  const std::uint64_t bits = source.number(type);
  source.seek(end);
  return type.kind() == ElementKind::floating ? Attribute::float_bits(bits, type)
                                              : Attribute::integer(static_cast<std::int64_t>(bits), type);
}

Attribute read_array(Source& source) {
  const std::size_t start = source.offset();
  source.expect('<');
  const Type element = read_type(source);
  for (const DType dtype : {DType::i64, DType::i32, DType::i16, DType::i8, DType::boolean}) {
    if (element.kind() != TypeKind::scalar || element.element() != dtype) continue;
    Dims values;
    source.accept(':');
    source.list_until('>', [&] { values.push_back(integer_from_bits(dtype, source.number(dtype))); });
    return Attribute::integers(std::move(values), dtype);
  }
  source.seek(start);
  return Attribute::opaque("array" + source.opaque_body());
}

Attribute read_symbol(Source& source) {
  Attribute root = Attribute::symbol(source.symbol());
  if (!source.rest().starts_with("::")) return root;
  std::string path = to_string(root);
  while (source.accept("::")) {
    path += "::@";
    append_name(path, source.symbol());
  }
  return Attribute::opaque(std::move(path));
}

Attribute read_hash_attribute(Source& source) {
  const std::size_t start = source.offset();
  const std::string_view name = source.sigil_name('#');
  if (source.peek() == '<') {
    if (Attribute known = read_dialect_attribute(source, name)) return known;
    return opaque_with_type(source, std::string(name) + source.opaque_body());
  }
  if (name.find('.') != std::string_view::npos) return opaque_with_type(source, std::string(name));
  return source.expand_alias(name, start);
}

Attribute read_keyword_attribute(Source& source) {
  if (source.accept_word("dense")) return read_dense(source);
  if (source.accept_word("array")) return read_array(source);
  if (source.accept_word("true")) return Attribute::boolean(true);
  if (source.accept_word("false")) return Attribute::boolean(false);
  if (source.accept_word("unit")) return Attribute::unit();
  if (source.accept_word("dense_resource")) return read_dense_resource(source);
  for (const std::string_view word : {"affine_map", "affine_set", "loc", "sparse", "strided"}) {
    if (source.accept_word(word)) return opaque_with_type(source, std::string(word) + source.opaque_body());
  }
  if (source.accept_word("distinct")) {
    const std::string identity = "distinct" + source.opaque_body();
    return Attribute::opaque(identity + source.opaque_body());
  }
  if (!starts_word(source.peek()) && source.peek() != '!' && source.peek() != '(')
    source.fail_expecting("an attribute");
  return Attribute::type(read_type(source));
}

std::uint32_t read_coordinate(Source& source) {
  return static_cast<std::uint32_t>(source.number(DType::u32));
}

Location read_file_location(Source& source, std::string path) {
  TextPosition start{read_coordinate(source), 0};
  TextPosition end;
  if (source.accept(':')) start.column = read_coordinate(source);
  if (source.accept_word("to")) {
    end.line = source.peek() == ':' ? start.line : read_coordinate(source);
    source.expect(':');
    end.column = read_coordinate(source);
  }
  return Location::file(std::move(path), start, end);
}

Location read_location_at(Source& source, std::size_t depth) {
  // Reads what is in brackets, or skips it at the limit.
  const auto read_children = [&](char open, const auto& read) {
    if (depth + 1 < limits::location_depth) {
      source.expect(open);
      read();
    } else {
      source.bracketed();
    }
  };
  const auto read_child = [&] { return read_location_at(source, depth + 1); };
  if (source.peek() == '#') {
    const std::size_t start = source.offset();
    const std::string_view name = source.sigil_name('#');
    if (const Location* location = source.find_location_alias(name)) return *location;
    source.fail_at(start, ErrorCode::invalid_argument, "the location {} is not defined", in_quotes(name));
  }
  if (source.peek() == '"') {
    std::string name = source.string();
    if (source.accept(':')) return read_file_location(source, std::move(name));
    Location child;
    if (source.peek() == '(') {
      read_children('(', [&] {
        child = read_child();
        source.expect(')');
      });
    }
    return Location::named(std::move(name), std::move(child));
  }
  if (source.accept_word("callsite")) {
    Location callee;
    Location caller;
    read_children('(', [&] {
      callee = read_child();
      source.expect_word("at");
      caller = read_child();
      source.expect(')');
    });
    return Location::call_site(std::move(callee), std::move(caller));
  }
  if (source.accept_word("fused")) {
    std::string metadata;
    if (source.accept('<')) {
      metadata = to_string(read_attribute(source));
      source.expect('>');
    }
    std::vector<Location> parts;
    read_children('[', [&] { source.list_until(']', [&] { parts.push_back(read_child()); }); });
    return Location::fused(std::move(parts), std::move(metadata));
  }
  if (!source.accept_word("unknown")) source.fail_expecting("a location");
  return {};
}

}  // namespace

Attribute read_attribute(Source& source) {
  const Source::Nested nested(source);
  switch (source.peek()) {
    case '"': {
      Attribute string = Attribute::string(source.string());
      return source.peek() == ':' ? opaque_with_type(source, to_string(string)) : string;
    }
    case '[': {
      std::vector<Attribute> items;
      source.list('[', ']', [&] { items.push_back(read_attribute(source)); });
      return Attribute::list(std::move(items));
    }
    case '{':
      return Attribute::dictionary(read_dictionary(source));
    case '@':
      return read_symbol(source);
    case '#':
      return read_hash_attribute(source);
    default:
      return is_digit(source.peek()) || source.peek() == '-' ? read_number(source)
                                                             : read_keyword_attribute(source);
  }
}

void read_entries(Source& source, std::vector<NamedAttribute>& entries) {
  source.list('{', '}', [&] {
    std::string name = source.word_or_string();
    if (name == Op::properties_key) fail(ErrorCode::unsupported, "Hilo keeps the name {} for itself", name);
    entries.push_back({std::move(name), source.accept('=') ? read_attribute(source) : Attribute::unit()});
  });
}

Dictionary read_dictionary(Source& source) {
  std::vector<NamedAttribute> entries;
  read_entries(source, entries);
  return Dictionary(std::move(entries));
}

Location read_location(Source& source) { return read_location_at(source, 0); }

}  // namespace hilo::ir::text
