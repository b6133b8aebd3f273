#include "kernels/lapack/call.hpp"

#include <cstring>

#include "core/fail.hpp"

namespace hilo::kernels::lapack {
namespace {

// In the units of `cubic_cost`. A share takes some tens of microseconds, which is worth waking a thread for.
constexpr double cost_of_share = 1 << 17;
constexpr double cost_of_call = 200;

// Past this OpenBLAS divides each matrix among its own threads, and several at once would only compete.
constexpr Int largest_order_to_spread = 128;

bool is_empty(const InputView& array) { return array.element_count() == 0; }

}  // namespace

void check_counts(std::size_t operands, std::size_t results, std::size_t wanted_operands,
                  std::size_t wanted_results) {
  if (operands == wanted_operands && results == wanted_results) return;
  fail(ErrorCode::invalid_argument, "it takes {} and gives {}, but the call has {} and {}",
       counted(wanted_operands, "operand"), counted(wanted_results, "result"), operands, results);
}

std::span<const Int> matrix_dims(const InputView& operand) {
  if (operand.dims().size() >= 2) return operand.dims();
  fail(ErrorCode::invalid_argument, "it needs a matrix or a batch of them, but has {}", operand.type());
}

void require_success(std::int32_t info) {
  if (info != 0) fail(ErrorCode::engine_failed, "LAPACK failed with the status {}", info);
}

Shape Call::expect(std::size_t operands, std::size_t results, std::size_t matrix) {
  check_counts(operands_.size(), results_.size(), operands, results);
  const auto dims = matrix_dims(operands_[matrix]);
  batch_dims_ = dims.first(dims.size() - 2);
  for (const InputView& operand : operands_) {
    if (operand.dims().size() == dims.size())
      order_ = std::max(order_, std::ranges::max(operand.dims().last(2)));
  }
  // Pivots and statuses are 32-bit. The bound also keeps the product of two sizes from overflowing.
  if (order_ > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::unsupported, "a matrix has {} rows or columns, and the limit is 2^31 - 1", order_);
  }
  return {dims[dims.size() - 2], dims.back()};
}

Int Call::expect_square(std::size_t results) {
  const auto [rows, columns] = expect(1, results);
  if (rows != columns) {
    fail(ErrorCode::invalid_argument, "it needs square matrices, but has {}", operands_[0].type());
  }
  return rows;
}

Int Call::last_size(std::size_t position) const {
  const auto dims = operands_[position].dims();
  if (dims.empty()) fail(ErrorCode::invalid_argument, "operand {} must not be a scalar", position);
  return dims.back();
}

bool Call::has_square_result(std::size_t position) const {
  const auto dims = results_[position].dims();
  return dims.size() >= 2 && dims[dims.size() - 2] == dims.back();
}

Int Call::integer(std::string_view attribute) const {
  const auto setting = std::ranges::find(settings_, attribute, &Setting::name);
  return setting != settings_.end() ? setting->value : host_.integer(attribute);
}

char Call::letter(std::string_view attribute, std::string_view allowed) const {
  const Int code = integer(attribute);
  for (const char choice : allowed) {
    if (code == choice) return choice;
  }
  fail(ErrorCode::invalid_argument, "the attribute {} is {}, but must be the code of a letter among {}",
       in_quotes(attribute), code, joined(allowed));
}

std::size_t Call::product(Sizes sizes) noexcept {
  std::size_t count = 1;
  for (const Int size : sizes) count *= static_cast<std::size_t>(size);
  return count;
}

void Call::check_scalar(const InputView& operand, std::string_view role, DType dtype) {
  if (operand.dtype() == dtype && operand.dims().empty()) return;
  fail(ErrorCode::invalid_argument, "the operand {} is {}, but must be {}", in_quotes(role), operand.type(),
       Type(dtype, {}));
}

void Call::check(const InputView& array, std::string_view kind, std::string_view role, DType dtype,
                 Sizes sizes) const {
  const auto dims = array.dims();
  if (array.dtype() == dtype && dims.size() == batch_dims_.size() + sizes.size() &&
      std::ranges::equal(dims.first(batch_dims_.size()), batch_dims_) &&
      std::ranges::equal(dims.last(sizes.size()), sizes)) {
    return;
  }
  Dims wanted(batch_dims_.begin(), batch_dims_.end());
  wanted.insert(wanted.end(), sizes);
  fail(ErrorCode::invalid_argument, "the {} {} is {}, but must be {}", kind, in_quotes(role), array.type(),
       Type(dtype, wanted));
}

const void* Call::checked_input(std::size_t position, std::string_view role, DType dtype, Sizes sizes) const {
  check(operands_[position], "operand", role, dtype, sizes);
  const void* data = operands_[position].bytes().data();
  if (!is_empty(operands_[position])) refuse_alias(data, role);
  return data;
}

void* Call::checked_output(std::size_t position, std::string_view role, DType dtype, Sizes sizes) const {
  check(results_[position], "result", role, dtype, sizes);
  return results_[position].bytes().data();
}

void* Call::filled_output(std::size_t operand, std::size_t result, std::string_view role, DType dtype,
                          Sizes sizes) const {
  check(operands_[operand], "operand", role, dtype, sizes);
  void* target = checked_output(result, role, dtype, sizes);
  const auto source = operands_[operand].bytes();
  if (source.data() != target && !source.empty()) {
    refuse_alias(source.data(), role);
    std::memcpy(target, source.data(), source.size());
  }
  return target;
}

// The operand would be overwritten while it is still needed.
void Call::refuse_alias(const void* operand, std::string_view role) const {
  for (const OutputView& result : results_) {
    if (result.bytes().data() == operand && !is_empty(result)) {
      fail(ErrorCode::invalid_argument, "the operand {} is aliased to a result that is not its own",
           in_quotes(role));
    }
  }
}

void Call::share_out(double cost, const std::function<void(Share)>& work) const {
  if (std::ranges::all_of(results_, is_empty)) return;
  std::size_t count = 1;
  for (const Int size : batch_dims_) count *= static_cast<std::size_t>(size);
  const auto share_size = static_cast<std::size_t>(std::ceil(cost_of_share / (cost + cost_of_call)));
  if (count <= share_size) return work(Share(0, count));

  const std::size_t shares = (count + share_size - 1) / share_size;
  const auto run_share = [&](std::size_t share) {
    if (host_.is_stopped()) fail(ErrorCode::cancelled, "the run was stopped");
    work(Share(share * share_size, std::min(count, (share + 1) * share_size)));
  };
  if (order_ <= largest_order_to_spread) return host_.parallel_for(shares, run_share);
  for (std::size_t share = 0; share < shares; ++share) run_share(share);
}

void Call::share_out_to_openblas(double cost, const std::function<void(Share)>& work) const {
  share_out(cost, [&](Share share) { enter_openblas([&] { work(share); }); });
}

void Call::enter_openblas(const std::function<void()>& work) const {
  with_openblas(order_, order_ > small_order ? host_.thread_count() : 1, work);
}

}  // namespace hilo::kernels::lapack
