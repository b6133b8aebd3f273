// LAPACK's four element types, and scratch memory for them.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <memory>

#include "kernels/lapack/openblas.hpp"

namespace hilo::kernels::lapack {

template <class T>
using Real = decltype(std::real(T{}));

template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

/// Calls `work` with a zero of the type. Any other than the four is taken for c128, and so fails its checks.
template <class Work>
void with_type(DType dtype, const Work& work) {
  if (dtype == DType::f32) return work(float{});
  if (dtype == DType::f64) return work(double{});
  if (dtype == DType::c64) return work(std::complex<float>{});
  work(std::complex<double>{});
}

template <class T>
bool all_finite(const T* values, Int count) {
  return std::all_of(values, values + count, [](T value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  });
}

template <class T>
void fill_with_nan(T* values, Int count) {
  std::fill_n(reinterpret_cast<Real<T>*>(values), is_complex<T> ? 2 * count : count,
              std::numeric_limits<Real<T>>::quiet_NaN());
}

struct FreeMemory {
  void operator()(void* memory) const noexcept { std::free(memory); }
};
using Memory = std::unique_ptr<void, FreeMemory>;

/// Uninitialised, never empty, and always aligned alike, since OpenBLAS's order of summation depends on that.
Memory allocate(Int count, std::size_t element_size);

template <class T>
class Scratch {
 public:
  explicit Scratch(Int count) : memory_(allocate(count, sizeof(T))) {}
  T* data() const noexcept { return static_cast<T*>(memory_.get()); }

 private:
  Memory memory_;
};

}  // namespace hilo::kernels::lapack
