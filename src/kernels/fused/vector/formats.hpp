// Reading packed weights. A stored row of a panel holds `depths` rows of the matrix.
#pragma once

#include "kernels/fused/vector/vectors.hpp"

namespace hilo::kernels::fused {
namespace {

struct F32 {
  static constexpr Index header_bytes = 0;
  static constexpr Index column_bytes = 4;
  static constexpr int depths = 1;
  HILO_INLINE static Floats load(const std::byte* from, Index /*which*/) { return read<Floats>(from); }
  HILO_INLINE static Floats multiply_add(Floats a, Floats b, Floats c) {
    return Machine::multiply_add(a, b, c);
  }
};

struct Bf16 : F32 {
  static constexpr int depths = 2;
  HILO_INLINE static Floats load(const std::byte* from, Index which) {
    const auto pairs = read<Words>(from);
    return Floats(which == 0 ? pairs << 16 : pairs & 0xffff0000U);
  }
};

/// Its values still lack their scales.
struct Int8 : F32 {
  static constexpr Index header_bytes = 64;
  static constexpr Index column_bytes = 1;
  HILO_INLINE static Floats load(const std::byte* from, Index /*which*/) {
    return __builtin_convertvector(Machine::widen(from), Floats);
  }
};

/// bf16 as the processor multiplies it: the 32 bits of a pair travel as a float.
template <class Pairs>
struct Paired : F32 {
  HILO_INLINE static Floats multiply_add(Floats a, Floats b, Floats c) {
    return Pairs::multiply_add(a, b, c);
  }
};

/// One vector's worth of columns of a packed matrix.
template <class Format>
class PackedColumns {
 public:
  PackedColumns() = default;
  HILO_INLINE PackedColumns(const Panels& matrix, std::size_t first_column) {
    const std::byte* panel = matrix.data + first_column / panel_columns * matrix.panel_bytes;
    const std::size_t inside = first_column % panel_columns;
    rows_ = panel + Format::header_bytes + inside * Format::column_bytes;
    if constexpr (Format::header_bytes != 0) scales_ = read<Floats>(panel + inside * sizeof(float));
  }

  HILO_INLINE Floats operator[](std::size_t row) const {
    const Floats values = Format::load(rows_ + row / Format::depths * panel_columns * Format::column_bytes,
                                       row % Format::depths);
    return Format::header_bytes != 0 ? values * scales_ : values;
  }

 private:
  const std::byte* rows_ = nullptr;
  Floats scales_ = {};
};

/// Calls `body` with the type that reads `format`.
template <class Body>
HILO_INLINE inline void with_format(Precision format, const Body& body) {
  if (format == Precision::f32) return body(F32{});
  if (format == Precision::bf16) return body(Bf16{});
  body(Int8{});
}

}  // namespace
}  // namespace hilo::kernels::fused
