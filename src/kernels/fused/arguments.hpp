// Reading and checking a fused call.
#pragma once

#include <hilo/host_call.hpp>
#include <initializer_list>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {

/// Sizes in attributes are at most this, so that a product of two cannot overflow.
inline constexpr Index largest_size = 0x7fffffff;

/// Throws if the product is too large to count bytes with.
Index checked_product(std::initializer_list<Index> factors);

/// Throws, naming `role`, unless the array has this element type, and this many elements if a count is given.
void require_array(const InputView& array, std::string_view role, DType dtype, Index count = -1);

/// Takes a call's operands in order. Every method throws for what does not fit.
class Arguments {
 public:
  explicit Arguments(const HostCall& call) : call_(call) {}

  bool flag(std::string_view name) const;
  Index size(std::string_view name) const;
  float real_or(std::string_view name, float absent) const;
  /// `count` integers from `least` to `most`.
  std::vector<Index> list(std::string_view name, std::size_t count, Index least,
                          Index most = largest_size) const;
  Precision format() const;

  const InputView& take(std::string_view role, DType dtype = DType::f32, Index count = -1);
  const float* take_floats(std::string_view role, Index count);
  /// Null unless the call has the flag `role`.
  const float* take_optional(std::string_view role, Index count);
  Panels take_packed(Index depth, Index columns);
  /// The operands and attributes that follow a product, and the first result.
  Epilogue take_epilogue(Index rows, Index columns);

  /// The number of rows in the first result.
  Index result_rows(Index columns) const;
  float* result(std::size_t position, Index count) const;
  /// To be called when all operands have been taken.
  void require_no_more(std::size_t most_results = 1) const;

 private:
  const HostCall& call_;
  std::size_t taken_ = 0;
};

}  // namespace hilo::kernels::fused
