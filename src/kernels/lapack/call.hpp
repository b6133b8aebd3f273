// One call of a LAPACK target. Its arrays are reached only through checks of their types and shapes.
#pragma once

#include <hilo/host_call.hpp>
#include <initializer_list>
#include <ranges>

#include "kernels/lapack/numbers.hpp"

namespace hilo::kernels::lapack {

/// Column-major matrices, vectors or scalars, one for each index of a batch.
template <class T>
struct Batch {
  T* data;
  std::size_t stride;

  T* operator[](std::size_t index) const noexcept { return data + index * stride; }
};

/// Some consecutive indices of a batch.
using Share = std::ranges::iota_view<std::size_t, std::size_t>;

struct Shape {
  Int rows;
  Int columns;
};

/// Takes the place of an attribute.
struct Setting {
  std::string_view name;
  Int value;
};

class Call {
 public:
  using Sizes = std::initializer_list<Int>;

  Call(HostCall& host, DType dtype) : Call(host, dtype, host.operands(), host.results(), {}) {}
  /// For a target that has its arrays in another order, and its settings among them.
  Call(HostCall& host, DType dtype, std::span<const InputView> operands, std::span<const OutputView> results,
       std::span<const Setting> settings)
      : host_(host), dtype_(dtype), operands_(operands), results_(results), settings_(settings) {}

  /// The element type that the target's name gives.
  DType dtype() const noexcept { return dtype_; }
  std::size_t operand_count() const noexcept { return operands_.size(); }

  /// Comes first. Checks the number of arrays, takes the batch dimensions from the operand at `matrix`, and
  /// returns the shape of its matrices.
  Shape expect(std::size_t operands, std::size_t results, std::size_t matrix = 0);
  /// The same for a square matrix as the one operand; returns its order.
  Int expect_square(std::size_t results);
  /// Of an operand that has at least one dimension.
  Int last_size(std::size_t position) const;
  bool has_square_result(std::size_t position) const;

  Int integer(std::string_view attribute) const;
  /// An attribute that holds the code of one of these letters.
  char letter(std::string_view attribute, std::string_view allowed) const;

  // `sizes` are those after the batch dimensions, and `role` names the array in an error.

  template <class T>
  Batch<const T> input(std::size_t position, std::string_view role, Sizes sizes) const {
    return {static_cast<const T*>(checked_input(position, role, dtype_of<T>(), sizes)), product(sizes)};
  }
  template <class T>
  Batch<T> output(std::size_t position, std::string_view role, Sizes sizes) const {
    return {static_cast<T*>(checked_output(position, role, dtype_of<T>(), sizes)), product(sizes)};
  }
  /// A result that starts as an operand of the same type.
  template <class T>
  Batch<T> in_place(std::size_t operand, std::size_t result, std::string_view role, Sizes sizes) const {
    return {static_cast<T*>(filled_output(operand, result, role, dtype_of<T>(), sizes)), product(sizes)};
  }
  /// An operand without batch dimensions.
  template <class T>
  T scalar(std::size_t position, std::string_view role) const {
    return scalar_in<T>(operands_[position], role);
  }

  /// Covers the batch with shares, several at once where that pays. `cost` is roughly the arithmetic
  /// operations for one index. A run that has been stopped ends between shares.
  void share_out(double cost, const std::function<void(Share)>& work) const;
  /// The same, for work that calls OpenBLAS.
  void share_out_to_openblas(double cost, const std::function<void(Share)>& work) const;
  /// For one share of `share_out` that turns out to need OpenBLAS.
  void enter_openblas(const std::function<void()>& work) const;

  template <class T>
  static T scalar_in(const InputView& operand, std::string_view role) {
    check_scalar(operand, role, dtype_of<T>());
    return operand.values<T>().front();
  }

 private:
  static std::size_t product(Sizes sizes) noexcept;
  static void check_scalar(const InputView& operand, std::string_view role, DType dtype);
  void check(const InputView& array, std::string_view kind, std::string_view role, DType dtype,
             Sizes sizes) const;
  const void* checked_input(std::size_t position, std::string_view role, DType dtype, Sizes sizes) const;
  void* checked_output(std::size_t position, std::string_view role, DType dtype, Sizes sizes) const;
  void* filled_output(std::size_t operand, std::size_t result, std::string_view role, DType dtype,
                      Sizes sizes) const;
  void refuse_alias(const void* operand, std::string_view role) const;

  HostCall& host_;
  DType dtype_;
  std::span<const InputView> operands_;
  std::span<const OutputView> results_;
  std::span<const Setting> settings_;
  std::span<const Int> batch_dims_;
  /// The most rows or columns of any operand.
  Int order_ = 0;
};

/// Throws unless the call has this many arrays.
void check_counts(std::size_t operands, std::size_t results, std::size_t wanted_operands,
                  std::size_t wanted_results);

/// The dimensions of a matrix or a batch of them; throws for any other operand.
std::span<const Int> matrix_dims(const InputView& operand);

/// The `info` for a matrix with a NaN or an infinity, on which an iteration would fail or never end.
inline constexpr std::int32_t not_finite_status = -4;

/// For a routine whose target has no `info` result.
void require_success(std::int32_t info);

/// The operations in a product of an m by k and a k by n matrix, which is the scale of all these routines.
constexpr double cubic_cost(Int m, Int n, Int k) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

}  // namespace hilo::kernels::lapack
