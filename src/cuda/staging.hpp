#pragma once

#include <functional>
#include <hilo/host_call.hpp>
#include <span>

#include "cuda/driver.hpp"

namespace hilo::cuda {

using StagedCall =
    std::function<bool(std::span<const InputView> operands, std::span<const OutputView> results)>;

/// Waits for the stream, and gives `call` copies in host memory of arrays that are on the GPU. Arrays that
/// share memory there share it here. If `call` returns true, so does this, once the results are on the GPU.
bool call_staged(Stream stream, std::span<const InputView> operands, std::span<const OutputView> results,
                 const StagedCall& call);

}  // namespace hilo::cuda
