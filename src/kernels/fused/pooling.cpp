#include "core/fail.hpp"
#include "kernels/fused/image.hpp"
#include "kernels/fused/kernels.hpp"

namespace hilo::kernels::fused {
namespace {

/// Calls `reduce(run, channels, result)` for all the windows.
template <class Reduce>
void pool(const HostCall& call, const Reduce& reduce) {
  Arguments arguments(call);
  const Image image(call, arguments);
  arguments.require_no_more();
  if (image.result_channels != image.channels) {
    fail(ErrorCode::invalid_argument, "x has {}, but the result has {}", counted(image.channels, "channel"),
         image.result_channels);
  }
  if (image.channels == 0) return;
  float* result = call.result(0).values<float>().data();
  share_rows(call, image.windows(), 4 * image.window_area() * image.channels, [&](Index first, Index count) {
    image.for_each_run(first, count, [&](Index window, const WindowRun& run) {
      reduce(run, image.channels, result + window * image.channels);
    });
  });
}

}  // namespace

void max_pool(const HostCall& call, const Routines& routines) { pool(call, routines.max_pool); }

void average_pool(const HostCall& call, const Routines& routines) {
  const bool has_divisor = call.has_attribute("divisor");
  const float divisor = Arguments(call).real_or("divisor", 0);
  pool(call, [&](const WindowRun& run, Index channels, float* result) {
    const Index inside = (run.down.end - run.down.first) * (run.across.end - run.across.first);
    routines.average_pool(run, channels, has_divisor ? divisor : static_cast<float>(inside), result);
  });
}

}  // namespace hilo::kernels::fused
