#include "passes/fused_form.hpp"

#include <algorithm>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/processor.hpp"

namespace hilo::passes::fused {
namespace {

bool has_features(std::initializer_list<std::string_view> features) {
  return std::ranges::all_of(features, [](std::string_view feature) {
    return std::ranges::find(processor_features(), feature) != processor_features().end();
  });
}

InstructionSet best_of_processor() {
  if (!has_features({"avx2", "fma"})) return InstructionSet::none;
  if (!has_features({"avx512f", "avx512bw", "avx512dq", "avx512vl"})) return InstructionSet::avx2;
  return has_features({"avx512bf16"}) ? InstructionSet::avx512bf16 : InstructionSet::avx512;
}

InstructionSet most_allowed() {
  constexpr std::array<std::string_view, 4> names = {"none", "avx2", "avx512", "avx512bf16"};
  const std::string name = environment_variable("HILO_MAX_ISA").value_or(std::string(names.back()));
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    fail(ErrorCode::invalid_argument, "HILO_MAX_ISA is {}, but must be none, avx2, avx512 or avx512bf16",
         in_quotes(name));
  }
  return static_cast<InstructionSet>(found - names.begin());
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(best_of_processor(), most_allowed());
  return chosen;
}

}  // namespace hilo::passes::fused
