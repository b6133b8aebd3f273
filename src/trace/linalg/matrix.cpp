#include "trace/linalg/matrix.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "trace/transforms/geometry.hpp"

namespace hilo::transforms {

Dims batch_dims(Term matrix) { return picked(matrix.dims(), range(0, matrix.rank() - 2)); }
Dims with_batch_of(Term matrix, const Dims& last) { return concatenated(batch_dims(matrix), last); }

Term matmul(Term a, Term b) {
  if (!a || !b) return {};
  const Dims batch = range(0, a.rank() - 2);
  const Attribute highest = Attribute::enumeration("stablehlo.precision", "HIGHEST");
  return dot(a, b, {{a.rank() - 1}, {a.rank() - 2}, batch, batch}, a.element(),
             {{"precision_config", Attribute::list({highest, highest})}});
}

Term transposed(Term a) { return a ? move_axis(a, a.rank() - 1, a.rank() - 2) : a; }
Term adjoint(Term a) { return conjugate(transposed(a)); }

Term diagonal_mask(const Dims& dims, std::string_view direction, Index offset) {
  const Term column = iota(dims, std::ssize(dims) - 1);
  return compare(column - iota(dims, std::ssize(dims) - 2), direction, static_cast<double>(offset));
}

Term identity(const ir::Type& type) { return convert(diagonal_mask(dims_of(type), "EQ"), type.element()); }
Term lower_triangle(Term a, Index offset) { return select(diagonal_mask(a.dims(), "LE", offset), a); }
Term upper_triangle(Term a, Index offset) { return select(diagonal_mask(a.dims(), "GE", offset), a); }

Term diagonal(Term a) {
  const Index size = std::min(a.dim(-2), a.dim(-1));
  const Term square = top_left(a, size, size);
  return sum(select(diagonal_mask(square.dims(), "EQ"), square), {a.rank() - 1});
}

Term as_rows(Term vector, Term like) {
  return broadcast(convert(vector, like.element()), like.dims(), other_axes(like.rank(), {like.rank() - 2}));
}

Term as_columns(Term vector, Term like) {
  return broadcast(convert(vector, like.element()), like.dims(), range(0, like.rank() - 1));
}

Term top_left(Term a, Index rows, Index columns) {
  return slice(a, Dims(a.rank(), 0), with_batch_of(a, {rows, columns}), Dims(a.rank(), 1));
}

Term take_rows(Term a, Term order) {
  const Index rows = a.rank() - 2;
  const Dims batch = range(0, rows);
  return gather(
      a, order,
      {{rows + 1}, {rows}, {rows}, batch, batch, order.rank(), concatenated(Dims(rows + 1, 1), {a.dim(-1)})});
}

Terms sorted_with_places(Term vector) {
  const Term places = iota(vector.dims(), vector.rank() - 1);
  const ir::Type key = ir::Type::tensor(vector.element());
  const ir::Type place = ir::Type::tensor(places.element());
  auto comparator = make_region({key, key, place, place}, [](const Terms& pairs) {
    const Term is_less = compare(pairs[0], "LT", pairs[1]);
    if (!pairs[0].element().is_integer()) {
      is_less.get()->producer()->attributes.set(
          "compare_type", Attribute::enumeration("stablehlo.comparison_type", "TOTALORDER"));
    }
    return Terms{is_less};
  });
  return emit_with(
      OpKind::sort, {vector, places},
      {{"dimension", Attribute::integer(vector.rank() - 1)}, {"is_stable", Attribute::boolean(true)}},
      std::move(comparator));
}

Triangle Triangle::of(const ir::Op& op) {
  return {op.attribute("lower").as_bool(), op.attribute("unit_diagonal").as_bool(),
          op.attribute("left_side").as_bool(), op.attribute("transpose_a").as_string()};
}

Term solve_triangular(Term a, Term b, const Triangle& triangle) {
  return emit(
      OpKind::triangular_solve, {a, b},
      {{"left_side", Attribute::boolean(triangle.is_on_left)},
       {"lower", Attribute::boolean(triangle.is_lower)},
       {"transpose_a", Attribute::enumeration("stablehlo.transpose", std::string(triangle.transpose))},
       {"unit_diagonal", Attribute::boolean(triangle.has_unit_diagonal)}});
}

double epsilon_of(const ir::ElementType& element) {
  const bool is_double = element == DType::f64 || element == DType::c128;
  return is_double ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

}  // namespace hilo::transforms
