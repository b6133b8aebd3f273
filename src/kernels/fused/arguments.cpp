#include "kernels/fused/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace hilo::kernels::fused {
namespace {

namespace form = passes::fused;

Activation activation_of(const HostCall& call) {
  if (!call.has_attribute("activation")) return Activation::none;
  const std::string_view name = call.text("activation");
  const auto* found = std::ranges::find(form::activation_names, name);
  if (found == form::activation_names.end()) {
    fail(ErrorCode::invalid_argument, "the activation is {}, but must be one of {}", in_quotes(name),
         joined(form::activation_names));
  }
  return static_cast<Activation>(found - form::activation_names.begin());
}

void require_between(std::string_view name, Index value, Index least, Index most) {
  if (value >= least && value <= most) return;
  fail(ErrorCode::invalid_argument, "the attribute {} holds {}, which is not from {} to {}", in_quotes(name),
       value, least, most);
}

}  // namespace

Index checked_product(std::initializer_list<Index> factors) {
  if (std::ranges::find(factors, 0) != factors.end()) return 0;
  Index product = 1;
  for (const Index factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product) || product > Index{1} << 56)
      fail(ErrorCode::invalid_argument, "the size {} is too large", joined(factors, " x "));
  }
  return product;
}

void require_array(const InputView& array, std::string_view role, DType dtype, Index count) {
  if (array.dtype() != dtype)
    fail(ErrorCode::invalid_argument, "{} must have elements of {}, but is {}", role, dtype, array.type());
  if (count >= 0 && array.element_count() != static_cast<std::size_t>(count)) {
    fail(ErrorCode::invalid_argument, "{} must have {}, but is {}", role, counted(count, "element"),
         array.type());
  }
}

bool Arguments::flag(std::string_view name) const {
  return call_.has_attribute(name) && call_.integer(name) != 0;
}

Index Arguments::size(std::string_view name) const {
  const Index value = call_.integer(name);
  require_between(name, value, 0, largest_size);
  return value;
}

float Arguments::real_or(std::string_view name, float absent) const {
  return call_.has_attribute(name) ? static_cast<float>(call_.real(name)) : absent;
}

std::vector<Index> Arguments::list(std::string_view name, std::size_t count, Index least, Index most) const {
  std::vector<Index> values = call_.integers(name);
  if (values.size() != count) {
    fail(ErrorCode::invalid_argument, "the attribute {} must have {}, but has {}", in_quotes(name),
         counted(count, "integer"), values.size());
  }
  for (const Index value : values) require_between(name, value, least, most);
  return values;
}

Precision Arguments::format() const {
  const std::string_view name = call_.text("format");
  for (const Precision format : {Precision::f32, Precision::bf16, Precision::int8}) {
    if (name == form::format_name(format)) return format;
  }
  fail(ErrorCode::invalid_argument, "the format is {}, but must be f32, bf16 or int8", in_quotes(name));
}

const InputView& Arguments::take(std::string_view role, DType dtype, Index count) {
  if (taken_ == call_.operands().size())
    fail(ErrorCode::invalid_argument, "the call has {}, and lacks {}", counted(taken_, "operand"), role);
  const InputView& operand = call_.operand(taken_++);
  require_array(operand, role, dtype, count);
  return operand;
}

const float* Arguments::take_floats(std::string_view role, Index count) {
  return take(role, DType::f32, count).values<float>().data();
}

const float* Arguments::take_optional(std::string_view role, Index count) {
  return flag(role) ? take_floats(role, count) : nullptr;
}

Panels Arguments::take_packed(Index depth, Index columns) {
  const Precision packing = format();
  checked_product({depth + panel_columns, columns + panel_columns});
  const InputView& packed = take("the packed matrix", DType::u8, form::packed_bytes(packing, depth, columns));
  return {packed.bytes().data(), form::panel_bytes(packing, depth), packing};
}

Epilogue Arguments::take_epilogue(Index rows, Index columns) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Index count = checked_product({rows, columns});
  Epilogue epilogue{.bias = take_optional("bias", columns),
                    .scale = take_optional("scale", columns),
                    .shift = take_optional("shift", columns),
                    .residual = take_optional("residual", count),
                    .is_residual_first = flag("residual_first"),
                    .activation = activation_of(call_),
                    .low = -infinity,
                    .high = infinity,
                    .result = {result(0, count), columns}};
  if (epilogue.activation == Activation::relu) epilogue.low = 0;
  if (epilogue.activation == Activation::clamp) {
    epilogue.low = real_or("low", -infinity);
    epilogue.high = real_or("high", infinity);
    if (std::isnan(epilogue.low) || std::isnan(epilogue.high))
      fail(ErrorCode::invalid_argument, "a bound of the clamp is NaN");
  }
  return epilogue;
}

Index Arguments::result_rows(Index columns) const {
  const auto count = static_cast<Index>(call_.result(0).element_count());
  if (columns == 0 ? count != 0 : count % columns != 0) {
    fail(ErrorCode::invalid_argument, "the result must be rows of {}, but is {}", counted(columns, "column"),
         call_.result(0).type());
  }
  return columns == 0 ? 0 : count / columns;
}

float* Arguments::result(std::size_t position, Index count) const {
  require_array(call_.result(position), "the result", DType::f32, count);
  return call_.result(position).values<float>().data();
}

void Arguments::require_no_more(std::size_t most_results) const {
  if (taken_ == call_.operands().size() && call_.results().size() <= most_results) return;
  fail(ErrorCode::invalid_argument, "with these attributes it takes {} and gives at most {}, not {} and {}",
       counted(taken_, "operand"), counted(most_results, "result"), call_.operands().size(),
       call_.results().size());
}

}  // namespace hilo::kernels::fused
