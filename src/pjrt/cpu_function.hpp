#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "passes/recycle_memory.hpp"
#include "pjrt/compiler.hpp"
#include "pjrt/host_memory.hpp"
#include "pjrt/lanes.hpp"

namespace hilo::pjrt {

/// A portable executable that runs on whichever lane is free. A run has ended when `run` returns.
class CpuFunction final : public engine::Function {
 public:
  CpuFunction(Lanes& lanes, std::pair<Compiled, LoadedExecutable> on_first_client);

  const Signature& signature() const noexcept override { return signature_; }
  bool calls_host() const noexcept override { return compiled_.interface.calls_host; }
  ExecutableMemory memory() const override;
  const SharedBytes& code() const noexcept override { return compiled_.code; }
  void run(const engine::Launch& launch) const override;

 private:
  struct OnClient {
    std::atomic<bool> is_loaded = false;
    std::mutex mutex;
    std::optional<LoadedExecutable> executable;
  };

  const LoadedExecutable& executable_for(const Lane& lane) const;
  /// For the arguments that the caller does not see.
  std::vector<std::unique_ptr<HostMemory>> recycled_memory() const;
  void await(const Api& api, Owned<PJRT_Event> end) const;

  Lanes& lanes_;
  Compiled compiled_;
  passes::Recycling recycling_;
  /// Without what `recycling_` added.
  Signature signature_;
  mutable std::atomic<bool> has_run_ = false;
  mutable std::vector<OnClient> loaded_;
  /// How long the last run that went to XLA's threads was waited for.
  mutable std::atomic<std::chrono::nanoseconds> last_wait_ = std::chrono::nanoseconds(0);
  mutable std::atomic<int> runs_ended_at_once_ = 0;
};

}  // namespace hilo::pjrt
