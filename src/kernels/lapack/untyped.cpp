#include "kernels/lapack/untyped.hpp"

#include <array>

#include "core/fail.hpp"
#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

// The scalar operands of one call, whose last operand is a batch of matrices.
class Scalars {
 public:
  Scalars(const HostCall& host, std::size_t operands, std::size_t results) : operands_(host.operands()) {
    check_counts(operands_.size(), host.results().size(), operands, results);
    matrix_dims(operands_.back());
  }

  Int integer(std::size_t position, std::string_view role) const {
    return Call::scalar_in<std::int32_t>(operands_[position], role);
  }

  Setting letter(std::size_t position, std::string_view name) const {
    return {name, Call::scalar_in<std::uint8_t>(operands_[position], name)};
  }

  // The operand is an index into `letters`.
  Setting choice(std::size_t position, std::string_view name, std::string_view letters) const {
    const Int index = integer(position, name);
    if (index < 0 || index >= std::ssize(letters)) {
      fail(ErrorCode::invalid_argument, "the operand {} is {}, but must be from 0 to {}", in_quotes(name),
           index, letters.size() - 1);
    }
    return {name, letters[static_cast<std::size_t>(index)]};
  }

  // Sizes are taken from the arrays. An operand that says otherwise means some other computation.
  void check_rows(std::size_t position) const { check_size(position, "rows", dims()[dims().size() - 2]); }
  void check_columns(std::size_t position) const { check_size(position, "columns", dims().back()); }
  void check_batch(std::size_t position) const {
    const InputView batch(DType::i32, dims().first(dims().size() - 2), nullptr);
    check_size(position, "batch", static_cast<Int>(batch.element_count()));
  }

 private:
  std::span<const Int> dims() const { return operands_.back().dims(); }

  void check_size(std::size_t position, std::string_view role, Int size) const {
    if (integer(position, role) == size) return;
    fail(ErrorCode::invalid_argument, "the operand {} is {}, which does not fit {}", in_quotes(role),
         integer(position, role), operands_.back().type());
  }

  std::span<const InputView> operands_;
};

void forward(void (*kernel)(Call&), HostCall& host, DType dtype, std::span<const InputView> operands,
             std::span<const OutputView> results, std::initializer_list<Setting> settings) {
  Call call(host, dtype, operands, results, settings);
  kernel(call);
}

}  // namespace

void untyped_trsm(HostCall& host, DType dtype) {
  const Scalars scalars(host, 10, 1);
  scalars.check_rows(4);
  scalars.check_columns(5);
  scalars.check_batch(6);
  forward(trsm, host, dtype, std::array{host.operand(8), host.operand(9), host.operand(7)}, host.results(),
          {scalars.choice(0, "side", "RL"), scalars.choice(1, "uplo", "UL"),
           scalars.choice(2, "trans_x", "NTC"), scalars.choice(3, "diag", "NU")});
}

void untyped_potrf(HostCall& host, DType dtype) {
  const Scalars scalars(host, 4, 2);
  scalars.check_batch(1);
  scalars.check_rows(2);
  forward(potrf, host, dtype, host.operands().last(1), host.results(), {scalars.choice(0, "uplo", "UL")});
}

void untyped_geev(HostCall& host, DType dtype) {
  const bool is_real = kind_of(dtype) != DTypeKind::complex;
  const Scalars scalars(host, 5, is_real ? 8 : 6);
  scalars.check_batch(0);
  scalars.check_rows(1);
  forward(geev, host, dtype, host.operands().last(1), host.results().last(is_real ? 5 : 4),
          {scalars.letter(2, "compute_left"), scalars.letter(3, "compute_right")});
}

void untyped_gees(HostCall& host, DType dtype) {
  const Scalars scalars(host, 5, 6);
  scalars.check_batch(0);
  scalars.check_rows(1);
  // The vectors follow the eigenvalues, whose real parts give way to a workspace if the matrix is complex.
  const auto given = host.results();
  std::vector results{given[0], given[3], given[1], given[2], given[4], given[5]};
  if (kind_of(dtype) == DTypeKind::complex) results.erase(results.begin() + 2);
  forward(gees, host, dtype, host.operands().last(1), results,
          {scalars.letter(2, "mode"), scalars.letter(3, "sort")});
}

void untyped_gehrd(HostCall& host, DType dtype) {
  const Scalars scalars(host, 7, 4);
  scalars.check_columns(0);
  scalars.check_rows(3);
  scalars.check_batch(4);
  forward(gehrd, host, dtype, host.operands().last(1), host.results().first(3),
          {{"low", scalars.integer(1, "low")}, {"high", scalars.integer(2, "high")}});
}

void untyped_sytrd(HostCall& host, DType dtype) {
  const Scalars scalars(host, 6, 6);
  scalars.check_columns(0);
  scalars.check_rows(2);
  scalars.check_batch(3);
  forward(sytrd, host, dtype, host.operands().last(1), host.results().first(5),
          {scalars.choice(1, "uplo", "UL")});
}

}  // namespace hilo::kernels::lapack
