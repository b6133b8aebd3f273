// Small programs and shorthands for the runtime's tests.
#pragma once

#include <hilo/cache.hpp>
#include <hilo/device.hpp>
#include <hilo/engines.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/support.hpp"

namespace hilo::test {

using Floats = std::vector<float>;

/// `text`, with each '$' replaced by `word`.
std::string with(std::string_view text, std::string_view word);

/// "tensor<2x3xf32>".
std::string mlir_type(const Type& type);

Device cpu();
Buffer upload(const Device& device, std::string_view literal);
Executable compile(std::string_view text, const CompileOptions& options = {});

/// x + `amount`, on 4xf32. Tests of the cache give each program an amount of its own.
Program add_program(int amount = 1);
/// (x, y) -> (x + y, x * y) on two arrays of `size` f32, with the results in place of the arguments.
Program in_place_program(int size = 4);
/// x -> x @ x on 64x64xf32: enough work for XLA to hand it to its own threads.
Program matmul_program();
/// Loops until the first of its 2xi32 argument is not zero, and gives a 4xf32 of ones.
Program gate_program();

/// Holds runs back for as long as a test wants, with no timing: each run loops until it sees a flag, which
/// the test sets in memory that it shares with the device.
class Gate {
 public:
  explicit Gate(const Device& device);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  /// A run that ends when the gate opens. Its result is a 4xf32 of ones.
  Run submit();
  void open();

 private:
  Tensor flags_;
  Buffer shared_;
  Executable loop_;
  std::vector<Run> runs_;
};

}  // namespace hilo::test
