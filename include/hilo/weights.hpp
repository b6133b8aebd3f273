#pragma once

#include <cstddef>
#include <filesystem>
#include <hilo/api.hpp>
#include <hilo/io.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hilo {

namespace detail {
struct WeightsState;
}

/// Arrays by key, for `Program::bind`. Immutable, cheap to copy, and usable from any thread.
///
/// A key matches whole trailing components of an argument's path or source name, and each argument takes its
/// longest matching key. Unused keys are ignored.
class HILO_API Weights {
 public:
  /// Opens a safetensors file, the JSON index of a sharded one, or a .npz file, told apart by content. Arrays
  /// are read only when they are needed, and in place where they can be: while they are in use, the file may
  /// be replaced or removed, but not written to.
  static Weights load(const std::filesystem::path& path);
  /// A writable tensor is copied. A read-only one is shared, and its memory must not change.
  explicit Weights(std::vector<NamedTensor> arrays = {});

  Weights(const Weights&) = default;
  Weights& operator=(const Weights&) = default;

  /// Sorted.
  std::vector<std::string> keys() const;

  /// These and the others together. A key that both have is ambiguous, if an argument takes it.
  Weights with(const Weights& others) const;
  /// Leaves these arguments to the caller, under any name that `Signature::argument_position` takes.
  Weights except(const std::vector<std::string>& arguments) const;
  /// Leaves to the caller whatever no key matches. Otherwise that is an error for an argument whose tree has
  /// other weights.
  Weights partial() const;

 private:
  friend struct detail::Access;
  explicit Weights(std::shared_ptr<const detail::WeightsState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::WeightsState> state_;
};

/// What a program holds of weights.
struct WeightsInfo {
  /// Of the bound arrays, with tied ones counted once.
  std::size_t bound_bytes = 0;
  /// Of a bundle: the prepared weights in it, and the precision that it was compiled with.
  std::size_t prepared_bytes = 0;
  Precision precision = Precision::f32;
};

HILO_API WeightsInfo weights_info(const Program& program);

}  // namespace hilo
