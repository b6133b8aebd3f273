#include "cuda/staging.hpp"

#include <algorithm>
#include <vector>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace hilo::cuda {
namespace {

Context context_of(Stream stream) {
  Context context = nullptr;
  driver().get_stream_context(stream, &context);
  return context;
}

Address address_of(const InputView& array) { return reinterpret_cast<Address>(array.bytes().data()); }

/// Host copies of a call's arrays. The memory is not pinned, since freeing such memory waits for the whole
/// GPU.
class Stage {
 public:
  explicit Stage(Stream stream) : stream_(stream), context_(context_of(stream)) {}

  void fetch(std::span<const InputView> operands, std::span<const OutputView> results) {
    transfer([&] {
      for (const InputView& operand : operands) {
        const auto [copy, is_new] = copy_for(operand);
        operands_.emplace_back(operand.dtype(), operand.dims(), copy);
        const std::size_t size = operand.bytes().size();
        if (is_new && size > 0) driver().queue_copy_to_host(copy, address_of(operand), size, stream_);
      }
    });
    for (const OutputView& result : results)
      results_.emplace_back(result.dtype(), result.dims(), copy_for(result).first);
  }

  void store(std::span<const OutputView> results) const {
    if (results.empty()) return;
    transfer([&] {
      for (std::size_t i = 0; i < results.size(); ++i) {
        const auto bytes = results_[i].bytes();
        if (!bytes.empty())
          driver().queue_copy_to_device(address_of(results[i]), bytes.data(), bytes.size(), stream_);
      }
    });
  }

  std::span<const InputView> operands() const noexcept { return operands_; }
  std::span<const OutputView> results() const noexcept { return results_; }

 private:
  struct Copy {
    Address address;
    std::size_t size;
    std::shared_ptr<std::byte> memory;
  };

  std::pair<std::byte*, bool> copy_for(const InputView& array) {
    const Address address = address_of(array);
    const std::size_t size = array.bytes().size();
    const auto same = std::ranges::find_if(
        copies_, [&](const Copy& copy) { return copy.address == address && copy.size == size; });
    if (same != copies_.end()) return {same->memory.get(), false};
    return {copies_.emplace_back(address, size, allocate_aligned(size)).memory.get(), true};
  }

  // Even after a failure, no copy may stay queued on memory that is about to go.
  template <class Queue>
  void transfer(const Queue& queue) const {
    const ContextScope scope(context_);
    try {
      queue();
      driver().synchronize(stream_);
    } catch (...) {
      succeeds([&] { driver().synchronize(stream_); });
      throw;
    }
  }

  Stream stream_;
  Context context_;
  std::vector<Copy> copies_;
  std::vector<InputView> operands_;
  std::vector<OutputView> results_;
};

}  // namespace

bool call_staged(Stream stream, std::span<const InputView> operands, std::span<const OutputView> results,
                 const StagedCall& call) {
  Stage stage(stream);
  in_context("copying a host call's operands from the GPU", [&] { stage.fetch(operands, results); });
  if (!call(stage.operands(), stage.results())) return false;
  in_context("copying a host call's results to the GPU", [&] { stage.store(results); });
  return true;
}

}  // namespace hilo::cuda
