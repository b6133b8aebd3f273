#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/nn.hpp>

#include "trace/by_name.hpp"

namespace hilo::tracing {
namespace {

struct Unary {
  std::string_view name;
  Value (*function)(const Operand&);
};

struct Binary {
  std::string_view name;
  Value (*function)(const Operand&, const Operand&);
};

// clang-format off
constexpr Unary unary_operations[] = {
    {"abs", abs}, {"acos", acos}, {"acosh", acosh}, {"asin", asin}, {"asinh", asinh}, {"atan", atan},
    {"atanh", atanh}, {"bitwise_not", bitwise_not}, {"cbrt", cbrt}, {"ceil", ceil}, {"conj", conj},
    {"cos", cos}, {"cosh", cosh}, {"count_leading_zeros", count_leading_zeros}, {"digamma", digamma},
    {"erf", erf}, {"erfc", erfc}, {"erfinv", erfinv}, {"exp", exp}, {"exp2", exp2}, {"expm1", expm1},
    {"floor", floor}, {"gelu", gelu}, {"gelu_tanh", gelu_tanh}, {"imag", imag}, {"isfinite", isfinite},
    {"isinf", isinf}, {"isnan", isnan}, {"lgamma", lgamma}, {"log", log}, {"log10", log10},
    {"log1p", log1p}, {"log2", log2}, {"logical_not", logical_not}, {"negative", negative},
    {"ones_like", ones_like}, {"population_count", population_count}, {"real", real},
    {"reciprocal", reciprocal}, {"relu", relu}, {"round", round}, {"round_away", round_away},
    {"rsqrt", rsqrt}, {"sigmoid", sigmoid}, {"sign", sign}, {"signbit", signbit}, {"silu", silu},
    {"sin", sin}, {"sinh", sinh}, {"softplus", softplus}, {"sqrt", sqrt}, {"square", square}, {"tan", tan},
    {"tanh", tanh}, {"trunc", trunc}, {"zeros_like", zeros_like}};

constexpr Binary binary_operations[] = {
    {"add", add}, {"atan2", atan2}, {"bitwise_and", bitwise_and}, {"bitwise_or", bitwise_or},
    {"bitwise_xor", bitwise_xor}, {"copysign", copysign}, {"divide", divide}, {"equal", equal},
    {"floor_divide", floor_divide}, {"fmod", fmod}, {"greater", greater}, {"greater_equal", greater_equal},
    {"left_shift", left_shift}, {"less", less}, {"less_equal", less_equal}, {"logaddexp", logaddexp},
    {"logical_and", logical_and}, {"logical_or", logical_or}, {"logical_xor", logical_xor},
    {"make_complex", make_complex}, {"maximum", maximum}, {"minimum", minimum}, {"multiply", multiply},
    {"nextafter", nextafter}, {"not_equal", not_equal}, {"pow", pow}, {"quotient", quotient},
    {"remainder", remainder}, {"right_shift", right_shift}, {"subtract", subtract}};
// clang-format on

}  // namespace

void add_elementwise_operations(OperationTable& table) {
  for (const Unary& each : unary_operations) {
    table.entries.push_back(
        {{each.name, "x"}, [&](const Call& call) { return Values{each.function(call[0])}; }});
  }
  for (const Binary& each : binary_operations) {
    table.entries.push_back(
        {{each.name, "a b"}, [&](const Call& call) { return Values{each.function(call[0], call[1])}; }});
  }
  table.add({"astype", "x", "dtype"}, [](const Call& call) { return astype(call[0], call.dtype("dtype")); });
  table.add({"bitcast", "x", "dtype"},
            [](const Call& call) { return bitcast(call[0], call.dtype("dtype")); });
  table.add({"where", "condition a b"}, [](const Call& call) { return where(call[0], call[1], call[2]); });
  table.add({"clip", "x low high"}, [](const Call& call) { return clip(call[0], call[1], call[2]); });
}

}  // namespace hilo::tracing
