// The tridiagonal solver of inverse iteration, whose systems are singular on purpose. LAPACK has no complex
// routine for it.

#include <vector>

#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

// Gaussian elimination with partial pivoting.
template <class T>
class Factors {
 public:
  Factors(Int n, const T* below, const T* diagonal, const T* above) : steps_(static_cast<std::size_t>(n)) {
    const auto above_or_zero = [&](Int i) { return i + 1 < n ? above[i] : T(0); };
    Row rest{diagonal[0], above_or_zero(0), 0};
    for (Int i = 1; i < n; ++i) {
      Row next{below[i], diagonal[i], above_or_zero(i)};
      const bool is_exchanged = std::abs(next[0]) > std::abs(rest[0]);
      if (is_exchanged) std::swap(rest, next);
      const T multiple = next[0] == T(0) ? T(0) : next[0] / rest[0];
      steps_[i - 1] = {rest, multiple, is_exchanged};
      rest = {next[1] - multiple * rest[1], next[2] - multiple * rest[2], 0};
    }
    steps_.back().upper = rest;
    perturb_pivots();
  }

  void solve_in_place(T* x) const {
    const Int n = std::ssize(steps_);
    for (Int i = 0; i + 1 < n; ++i) {
      if (steps_[i].is_exchanged) std::swap(x[i], x[i + 1]);
      x[i + 1] -= steps_[i].multiple * x[i];
    }
    for (Int i = n - 1; i >= 0; --i) {
      for (Int j = 1; j < 3 && i + j < n; ++j) x[i] -= steps_[i].upper[j] * x[i + j];
      x[i] /= steps_[i].upper[0];
    }
  }

 private:
  // Three elements, from the diagonal of U to the right.
  using Row = std::array<T, 3>;

  struct Step {
    Row upper;
    T multiple;
    bool is_exchanged;
  };

  void perturb_pivots() {
    using Limits = std::numeric_limits<Real<T>>;
    Real<T> largest = 0;
    for (const Step& step : steps_) {
      for (const T element : step.upper) largest = std::max(largest, std::abs(element));
    }
    const Real<T> least = std::max(Limits::epsilon() * (largest > 0 ? largest : 1), Limits::min());
    for (Step& step : steps_) {
      T& pivot = step.upper[0];
      if (std::abs(pivot) < least) pivot = pivot == T(0) ? T(least) : pivot / std::abs(pivot) * least;
    }
  }

  std::vector<Step> steps_;
};

template <class T>
void perturbed_gtsv_of(Call& call) {
  const Shape shape = call.expect(4, 1, 3);
  const Int n = shape.rows;
  const auto below = call.input<T>(0, "dl", {n});
  const auto diagonal = call.input<T>(1, "d", {n});
  const auto above = call.input<T>(2, "du", {n});
  const auto b = call.in_place<T>(3, 0, "b", {n, shape.columns});
  call.share_out(cubic_cost(n, shape.columns + 1, 32), [&](Share share) {
    for (const std::size_t i : share) {
      const Factors<T> factors(n, below[i], diagonal[i], above[i]);
      for (Int column = 0; column < shape.columns; ++column) factors.solve_in_place(b[i] + column * n);
    }
  });
}

}  // namespace

void perturbed_gtsv(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { perturbed_gtsv_of<T>(call); });
}

}  // namespace hilo::kernels::lapack
