#include "kernels/fused/targets.hpp"

#include "core/fail.hpp"
#include "kernels/fused/kernels.hpp"

namespace hilo::kernels::fused {

namespace form = passes::fused;

const Routines& routines_for([[maybe_unused]] form::InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == form::InstructionSet::avx2) return avx2_routines;
  if (instructions == form::InstructionSet::avx512) return avx512_routines;
  if (instructions == form::InstructionSet::avx512bf16) return avx512bf16_routines;
#endif
  fail(ErrorCode::unsupported,
       "it needs AVX2 and FMA, which this processor lacks or HILO_MAX_ISA rules out; compile without fusion");
}

void add_targets(NamedKernels& kernels) {
  const auto add = [&](std::string_view target, Handler* handler) {
    kernels.emplace_back(target,
                         [handler](HostCall& call) { handler(call, routines_for(form::instruction_set())); });
  };
  add(form::pack_target, pack_matrix);
  add(form::linear_target, linear);
  add(form::convolution_target, convolution);
  add(form::max_pool_target, max_pool);
  add(form::average_pool_target, average_pool);
  add(form::attention_target, attention);
  add(form::layer_norm_target, layer_norm);
  add(form::rms_norm_target, rms_norm);
  add(form::softmax_target, softmax);
}

}  // namespace hilo::kernels::fused
