#include "ir/ops/rules.hpp"

#include <algorithm>

namespace hilo::ir::rules {
namespace {

unsigned kinds_of(const ElementType& element) {
  switch (element.kind()) {
    case ElementKind::boolean:
      return booleans;
    case ElementKind::signed_integer:
    case ElementKind::index:
      return signed_integers;
    case ElementKind::unsigned_integer:
      return all_integers & ~signed_integers;
    case ElementKind::floating:
      return floats;
    case ElementKind::complex:
      return complexes;
    case ElementKind::quantized:
      return numbers;
    case ElementKind::opaque:
      break;
  }
  return all_kinds;
}

/// Floats combine at any precision, and the other kinds at their own width or more.
void require_promotable(const ElementType& from, const ElementType& to) {
  const auto is_integral = [](const ElementType& element) { return (kinds_of(element) & inexact) == 0; };
  const bool is_same_kind = from.kind() == to.kind() || (is_integral(from) && is_integral(to));
  require(elements_compatible(from, to) ||
              (is_same_kind && (from.kind() == ElementKind::floating || from.bit_width() <= to.bit_width())),
          "elements of {} cannot be combined as {}", from, to);
}

constexpr char overflow[] = "a size does not fit in 64 bits";

}  // namespace

bool contains(Axes axes, std::int64_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

Dims concatenated(Axes first, Axes second) {
  Dims all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

std::int64_t size_sum(std::int64_t a, std::int64_t b) {
  if (a == dynamic || b == dynamic) return dynamic;
  require(!__builtin_add_overflow(a, b, &a), overflow);
  return a;
}

std::int64_t size_product(std::int64_t a, std::int64_t b) {
  if (a == dynamic || b == dynamic) return dynamic;
  require(!__builtin_mul_overflow(a, b, &a), overflow);
  return a;
}

std::int64_t padded_size(std::int64_t size, std::int64_t low, std::int64_t high, std::int64_t dilation) {
  std::int64_t total = size == 0 ? 0 : size_sum(size_product(size - 1, dilation), 1);
  require(!__builtin_add_overflow(total, low, &total) && !__builtin_add_overflow(total, high, &total),
          overflow);
  return total;
}

const Type& tensor(const Op& op, std::size_t operand, unsigned kinds) {
  require(operand < op.operands().size(), "it has too few operands");
  const Type& type = op.operands()[operand]->type();
  require(type.is_tensor(), "operand {} must be a tensor", operand);
  if ((kinds_of(type.element()) & kinds) == 0) {
    fail(ErrorCode::invalid_argument, "operand {} cannot have elements of {}", operand, type.element());
  }
  return type;
}

const Type& tensor_of_rank(const Op& op, std::size_t operand, std::int64_t rank, unsigned kinds) {
  const Type& type = tensor(op, operand, kinds);
  require(rank_of(type) == rank, "operand {} must have rank {}", operand, rank);
  return type;
}

const Type& declared(const Op& op, std::size_t result) {
  require(result < op.results().size(), "its result type must be given");
  const Type& type = op.results()[result]->type();
  require(type.is_tensor(), "result {} must be a tensor", result);
  return type;
}

ElementType declared_element(const Op& op, const ElementType& usual) {
  return op.results().empty() ? usual : declared(op).element();
}

Type common_shape(const Op& op, std::size_t first, std::size_t count) {
  Type shape = tensor(op, first);
  for (std::size_t i = first + 1; i < first + count; ++i) {
    require(shapes_compatible(shape, tensor(op, i)), "the shapes of operands {} and {} differ", first, i);
    shape = refined(shape, tensor(op, i));
  }
  return shape;
}

bool elements_compatible(const ElementType& a, const ElementType& b) {
  const auto is_unjudged = [](const ElementType& element) {
    return element.kind() == ElementKind::quantized || element.kind() == ElementKind::opaque;
  };
  return a == b || is_unjudged(a) || is_unjudged(b);
}

bool types_compatible(const Type& a, const Type& b) {
  if (a == b || a.kind() == TypeKind::opaque || b.kind() == TypeKind::opaque) return true;
  if (!shapes_compatible(a, b)) return false;
  if (a.is_tensor() || a.kind() == TypeKind::scalar) return elements_compatible(a.element(), b.element());
  return std::ranges::equal(a.members(), b.members(), types_compatible);
}

void require_same_elements(const Type& a, const Type& b) {
  if (!elements_compatible(a.element(), b.element())) {
    fail(ErrorCode::invalid_argument, "the element types {} and {} differ", a.element(), b.element());
  }
}

void require_compatible(const Types& actual, const Types& expected, std::string_view what) {
  if (!std::ranges::equal(actual, expected, types_compatible)) {
    fail(ErrorCode::invalid_argument, "{} must be ({}), not ({})", what, joined(expected), joined(actual));
  }
}

void require_count(std::string_view what, std::size_t count, std::int64_t expected) {
  require(fits(static_cast<std::int64_t>(count), expected), "the number of {} must be {}, not {}", what,
          expected, count);
}

void require_axis(std::string_view what, std::int64_t axis, std::int64_t rank) {
  require(axis >= 0 && axis < rank, "{} has {}, which is not an axis at rank {}", what, axis, rank);
}

void require_axes(std::string_view what, Axes axes, std::int64_t rank) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require_axis(what, axes[i], rank);
    require(!contains(axes.first(i), axes[i]), "{} has axis {} twice", what, axes[i]);
  }
}

std::vector<ElementType> combiner_elements(const Region& body, std::span<Value* const> inputs) {
  const std::size_t count = inputs.size();
  require_count("the region's arguments", body.arguments().size(), static_cast<std::int64_t>(2 * count));
  const Types returned = types_of(body.returned());
  require_compatible(returned, types_of(body.arguments().first(count)), "what the region returns");
  std::vector<ElementType> elements;
  elements.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    require(shapes_compatible(returned[i], body.argument(count + i)->type()),
            "the shapes of the region's arguments {} and {} differ", i, count + i);
    require(returned[i].is_tensor(), "the region must return tensors");
    require_promotable(inputs[i]->type().element(), returned[i].element());
    require_promotable(body.argument(count + i)->type().element(), returned[i].element());
    elements.push_back(returned[i].element());
  }
  return elements;
}

void require_predicate(const Region& body, std::size_t count) {
  require_count("the region's arguments", body.arguments().size(), static_cast<std::int64_t>(count));
  require_compatible(types_of(body.returned()), {Type::tensor(DType::boolean)}, "what the region returns");
}

void Shape::add(std::int64_t size, std::int64_t bound) {
  dims_.push_back(size);
  bounds_.push_back(size == dynamic ? bound : dynamic);
}

void Shape::add(const Type& type, std::int64_t axis) { add(type.dim(axis), greatest_size(type, axis)); }

void Shape::add_except(const Type& type, Axes skipped) {
  for (std::int64_t axis = 0; axis < rank_of(type); ++axis) {
    if (!contains(skipped, axis)) add(type, axis);
  }
}

void Shape::set(std::int64_t axis, std::int64_t size, std::int64_t bound) {
  dims_.at(static_cast<std::size_t>(axis)) = size;
  bounds_.at(static_cast<std::size_t>(axis)) = size == dynamic ? bound : dynamic;
}

std::int64_t greatest_size(const Type& type, std::int64_t axis) {
  const std::int64_t size = type.dim(axis);
  return size != dynamic || type.bounds().empty() ? size : type.bounds()[static_cast<std::size_t>(axis)];
}

}  // namespace hilo::ir::rules
