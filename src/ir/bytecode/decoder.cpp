#include "ir/bytecode/decoder.hpp"

#include <algorithm>
#include <bit>

#include "ir/bytecode/dialects.hpp"
#include "ir/limits.hpp"
#include "ir/text_reader.hpp"

namespace hilo::ir::bytecode {
namespace {

Attribute decode_attribute(const Entry& entry, Fields& fields) {
  if (entry.is_text) return parse_attribute(fields.terminated_text());
  const std::uint64_t code = fields.varint();
  if (entry.dialect == "vhlo") return vhlo_attribute(fields, code);
  if (entry.dialect == "builtin") return builtin_attribute(fields, code);
  if (entry.dialect == "sdy") return shardy_attribute(fields, code);
  if (entry.dialect == "stablehlo") return stablehlo_attribute(fields, code);
  if (entry.dialect == "chlo") return chlo_attribute(fields, code);
  fields.unknown("attribute", code);
}

Type decode_type(const Entry& entry, Fields& fields) {
  if (entry.is_text) return parse_type(fields.terminated_text());
  const std::uint64_t code = fields.varint();
  if (entry.dialect == "vhlo") return vhlo_type(fields, code);
  if (entry.dialect == "builtin") return builtin_type(fields, code);
  if (entry.dialect == "stablehlo") return stablehlo_type(fields, code);
  if (entry.dialect == "quant") return quant_type(fields, code);
  fields.unknown("type", code);
}

}  // namespace

Decoder::Decoder(const Container& container, Budget& budget)
    : container_(container),
      budget_(budget),
      attributes_(container.attributes.size()),
      types_(container.types.size()),
      locations_(container.attributes.size()) {}

template <class T, class Decode>
const T& Decoder::decode_once(Slot<T>& slot, const Entry& entry, std::size_t& depth, Decode decode) {
  if (slot.is_open) damaged("an attribute, a type or a location contains itself");
  slot.is_open = true;
  ++depth;
  // Text that VHLO wrote would name its own types and attributes, which must not reach the IR.
  if (entry.is_text && entry.dialect == "vhlo") container_.unsupported(in_quotes(as_text(entry.bytes)));
  Fields fields(*this, entry);
  slot.decoded = decode(fields);
  fields.expect_end();
  --depth;
  return *slot.decoded;
}

// This bounds the recursion. The factories of types and attributes hold the exact limit, for each apart.
void Decoder::check_nesting() const {
  if (depth_ > 3 * limits::nesting) {
    fail(ErrorCode::invalid_argument, "a type or an attribute nests deeper than the limit of {}",
         limits::nesting);
  }
}

const Weighed<Attribute>& Decoder::attribute(std::uint64_t index) {
  const Weighed<Attribute>& found = attribute_or_part(index);
  if (const std::string_view name = found.value.name(); name == bounds_part || name == sub_axis_part) {
    container_.unsupported(formatted("a {} that stands alone", name));
  }
  return found;
}

const Weighed<Attribute>& Decoder::attribute_or_part(std::uint64_t index) {
  auto& slot = item_at(attributes_, index, "attribute");
  if (slot.decoded) return *slot.decoded;
  check_nesting();
  const Entry& entry = container_.attributes[index];
  return decode_once(slot, entry, depth_, [&](Fields& fields) {
    return Weighed<Attribute>{decode_attribute(entry, fields), fields.weight()};
  });
}

const Weighed<Type>& Decoder::type(std::uint64_t index) {
  auto& slot = item_at(types_, index, "type");
  if (slot.decoded) return *slot.decoded;
  check_nesting();
  const Entry& entry = container_.types[index];
  return decode_once(slot, entry, depth_, [&](Fields& fields) {
    return Weighed<Type>{decode_type(entry, fields), fields.weight()};
  });
}

Location Decoder::location(std::uint64_t index) {
  auto& slot = item_at(locations_, index, "location");
  if (slot.decoded) return *slot.decoded;
  const Entry& entry = container_.attributes[index];
  // A program runs as well without a location of a kind that only its own tools know.
  if (entry.is_text || location_depth_ == limits::location_depth) return {};
  if (entry.dialect != "builtin") damaged("attribute {} is not a location", index);
  return decode_once(slot, entry, location_depth_,
                     [](Fields& fields) { return builtin_location(fields, fields.varint()); });
}

const FunctionType* Decoder::function_type(const Type& type) {
  if (type.kind() != TypeKind::opaque) return nullptr;
  const std::string text = to_string(type);
  budget_.spend(text.size());
  const auto found = function_types_.find(text);
  return found == function_types_.end() ? nullptr : &found->second;
}

Fields::Fields(Decoder& decoder, const Entry& entry)
    : Cursor(entry.bytes, "an attribute or a type"),
      decoder_(decoder),
      dialect_(entry.dialect),
      weight_(entry.bytes.size()) {}

void Fields::add_weight(std::uint64_t weight) {
  constexpr std::uint64_t past_any_budget = std::uint64_t{1} << 56;
  weight_ = std::min(weight_ + weight, past_any_budget);
}

Attribute Fields::optional_attribute() {
  const auto [index, is_present] = flagged();
  return is_present ? include(decoder_.attribute(index)) : Attribute();
}

ElementType Fields::element() {
  const Type inner = type();
  if (inner.kind() == TypeKind::scalar) return inner.element();
  if (inner.kind() != TypeKind::opaque) damaged("it has a tensor, a token or a tuple as an element type");
  pay_for_text();
  return ElementType::named(to_string(inner));
}

std::string Fields::string() {
  const std::string_view text = item_at(container().strings, varint(), "string");
  budget().spend(text.size());
  add_weight(text.size());
  return std::string(text);
}

std::string Fields::string_attribute() {
  const Attribute text = attribute();
  if (!text.is(AttributeKind::string)) damaged("it has {} in place of a string", text.kind());
  budget().spend(text.as_string().size());
  return text.as_string();
}

bool Fields::boolean() {
  const unsigned value = byte();
  if (value > 1) damaged("it has {} in place of a boolean", value);
  return value == 1;
}

std::uint64_t Fields::bits_of(const ElementType& type) {
  if (type.kind() == ElementKind::opaque) {
    container().unsupported(formatted("numbers of the type {}", in_quotes(type.spelling())));
  }
  return type.bit_width() <= 8 ? byte() : static_cast<std::uint64_t>(signed_varint());
}

double Fields::real() { return std::bit_cast<double>(signed_varint()); }

std::vector<Attribute> Fields::attributes() {
  return list([&] { return attribute(); });
}

Types Fields::types() {
  return list([&] { return type(); });
}

Dims Fields::integers() {
  return list([&] { return signed_varint(); });
}

Type Fields::function_type() {
  FunctionType parts{types(), types()};
  pay_for_text();
  std::string text = formatted("({}) -> ({})", joined(parts.arguments), joined(parts.results));
  decoder_.function_types_.emplace(text, std::move(parts));
  return Type::opaque(std::move(text));
}

void Fields::unknown(std::string_view kind, std::uint64_t code) const {
  container().unsupported(formatted("{} {} of the dialect {}", kind, code, in_quotes(dialect_)));
}

}  // namespace hilo::ir::bytecode
