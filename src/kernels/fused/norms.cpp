// The kernels that work along dense rows: the norms and softmax.

#include "kernels/fused/arguments.hpp"
#include "kernels/fused/kernels.hpp"
#include "kernels/fused/work.hpp"

namespace hilo::kernels::fused {
namespace {

void normalize(const HostCall& call, const Routines& routines, bool subtracts_mean) {
  Arguments arguments(call);
  const Index columns = arguments.size("columns");
  const Index rows = arguments.result_rows(columns);
  const Index count = rows * columns;
  const Norm norm{.x = arguments.take_floats("x", count),
                  .residual = arguments.take_optional("residual", count),
                  .gamma = arguments.take_optional("gamma", columns),
                  .beta = arguments.take_optional("beta", columns),
                  .result = arguments.result(0, count),
                  .sum = call.results().size() > 1 ? arguments.result(1, count) : nullptr,
                  .columns = columns,
                  .epsilon = static_cast<float>(call.real("epsilon")),
                  .subtracts_mean = subtracts_mean};
  arguments.require_no_more(2);
  share_rows(call, rows, 16 * columns,
             [&](Index first, Index some) { routines.normalize(norm, first, some); });
}

}  // namespace

void layer_norm(const HostCall& call, const Routines& routines) { normalize(call, routines, true); }
void rms_norm(const HostCall& call, const Routines& routines) { normalize(call, routines, false); }

void softmax(const HostCall& call, const Routines& routines) {
  Arguments arguments(call);
  const Index columns = arguments.size("columns");
  const Index rows = arguments.result_rows(columns);
  const float* x = arguments.take_floats("x", rows * columns);
  float* result = arguments.result(0, rows * columns);
  arguments.require_no_more();
  share_rows(call, rows, 24 * columns, [&](Index first, Index count) {
    const auto [maxima, inverse_sums] = thread_scratch({count, count});
    Exponentials job{};
    job.scores = {x + first * columns, columns};
    job.result = {result + first * columns, columns};
    job.rows = count;
    job.columns = columns;
    job.scale = 1;
    job.maxima = maxima;
    job.inverse_sums = inverse_sums;
    routines.exponentiate(job);
    routines.scale_rows({job.result.data, columns}, inverse_sums, job.result, count, columns);
  });
}

}  // namespace hilo::kernels::fused
