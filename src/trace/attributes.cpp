#include "trace/attributes.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "ir/text_reader.hpp"
#include "trace/operation.hpp"

namespace hilo::tracing {
namespace {

using ir::AttributeKind;

struct AttributeConverter {
  ir::AttributeSpec wanted{{}, AttributeKind::absent};

  DType integer_type() const { return parse_dtype(wanted.detail).value_or(DType::i64); }
  void require_fit(std::int64_t value) const {
    const ElementCodec codec(integer_type());
    require(value >= codec.lowest() && value <= codec.highest(), "{} does not fit {}", value, integer_type());
  }

  ir::Attribute operator()(bool value) const {
    if (wanted.kind != AttributeKind::unit) return ir::Attribute::boolean(value);
    return value ? ir::Attribute::unit() : ir::Attribute();
  }
  ir::Attribute operator()(std::int64_t value) const {
    if (wanted.kind == AttributeKind::floating) return (*this)(static_cast<double>(value));
    if (wanted.kind == AttributeKind::integers) return (*this)(Dims{value});
    require_fit(value);
    return ir::Attribute::integer(value, integer_type());
  }
  ir::Attribute operator()(double value) const {
    return ir::Attribute::floating(value, wanted.kind == AttributeKind::floating ? DType::f32 : DType::f64);
  }
  ir::Attribute operator()(const std::string& text) const {
    if (wanted.kind == AttributeKind::enumeration)
      return ir::Attribute::enumeration(std::string(wanted.detail), text);
    return wanted.kind == AttributeKind::symbol ? ir::Attribute::symbol(text) : ir::Attribute::string(text);
  }
  ir::Attribute operator()(const Dims& values) const {
    for (const std::int64_t value : values) require_fit(value);
    return ir::Attribute::integers(values, integer_type());
  }
  ir::Attribute operator()(DType dtype) const { return ir::Attribute::type(ir::Type::scalar(dtype)); }
  ir::Attribute operator()(const Tensor& tensor) const { return ir::Attribute::dense(elements_of(tensor)); }
  ir::Attribute operator()(const Mlir& spelt) const { return ir::parse_attribute(spelt.text); }
};

}  // namespace

ir::Attribute attribute_from(const Attribute& value, const ir::AttributeSpec& wanted) {
  return std::visit(AttributeConverter{wanted}, value);
}

ir::Dictionary attributes_for(ir::OpKind kind, const Attributes& given) {
  const auto& specs = ir::op_info(kind).attributes;
  ir::Dictionary attributes;
  for (const auto& [name, value] : given) {
    const auto spec = std::ranges::find(specs, name, &ir::AttributeSpec::name);
    const auto converter = spec != specs.end() ? AttributeConverter{*spec} : AttributeConverter{};
    const auto convert = [&converter, &held = value] { return std::visit(converter, held); };
    attributes.set(name, in_context(formatted("the attribute {}", in_quotes(name)), convert));
  }
  return attributes;
}

}  // namespace hilo::tracing
