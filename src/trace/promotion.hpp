// Kinds of element types, and the types of results.
#pragma once

#include <cstdint>
#include <hilo/dtype.hpp>

namespace hilo::tracing {

inline bool is_boolean(DType dtype) { return dtype == DType::boolean; }
inline bool is_signed(DType dtype) { return kind_of(dtype) == DTypeKind::signed_integer; }
inline bool is_unsigned(DType dtype) { return kind_of(dtype) == DTypeKind::unsigned_integer; }
inline bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
inline bool is_float(DType dtype) { return kind_of(dtype) == DTypeKind::floating; }
inline bool is_complex(DType dtype) { return kind_of(dtype) == DTypeKind::complex; }
inline bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }

/// The type of a fractional result: f32 for booleans and integers, or f64 if they have 64 bits.
DType inexact_type(DType dtype);
/// i32 for a boolean; else the type itself.
DType numeric_type(DType dtype);
/// f32 for a narrower float; else the type itself.
DType accumulator_type(DType dtype);
/// The type of each half of a complex number; else the type itself.
DType real_type(DType dtype);
/// What the operands of a sum of products must be for XLA to give `result`: `given`, if it can widen that.
DType product_operand_type(DType given, DType result);
DType integer_type(bool is_signed, int bits);
/// i32, or i64 where that cannot count to `size`.
DType index_type(std::int64_t size);

}  // namespace hilo::tracing
