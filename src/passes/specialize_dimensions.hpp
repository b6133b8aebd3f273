// The named dimensions of a jax.export signature: "b", "2*b", "b*t + 2*b", "floordiv(b + 1, 2)", "b^2".
//
// Every function throws `invalid_argument` for a name that is not such an expression.
#pragma once

#include <cstdint>
#include <functional>
#include <hilo/signature.hpp>
#include <hilo/type.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace hilo::passes {

/// The value of each dimension variable.
using DimensionValues = std::map<std::string, std::int64_t, std::less<>>;

/// The variables that these parameters' types use, sorted by name.
std::vector<std::string> dimension_variables(std::span<const Parameter> parameters);

/// The values that give the `declared` arguments the `actual` types, found as JAX finds them: one variable at
/// a time, from a dimension that is linear in it. Pass every argument, dropped ones too.
///
/// Throws `invalid_argument`, naming the argument, the axis and both sizes, if there are none, or if a
/// variable would be below 1. Counts, ranks and fixed dimensions are checked as well; element types are not.
/// An unknown dimension ("?") fits any size.
DimensionValues solve_dimensions(std::span<const Parameter> declared, std::span<const Type> actual);

/// `type` with each named dimension evaluated. Throws `invalid_argument` if a variable has no value or is
/// below 1, if a dimension is unknown ("?"), or if a size is negative, overflows or divides by zero.
Type evaluate_dimensions(const Type& type, const DimensionValues& values);

}  // namespace hilo::passes
