#include "runtime/programs.hpp"

#include <atomic>
#include <cstdlib>

namespace hilo::test {

std::string with(std::string_view text, std::string_view word) {
  std::string filled;
  for (const char letter : text) filled += letter == '$' ? word : std::string_view(&letter, 1);
  return filled;
}

std::string mlir_type(const Type& type) { return "tensor<" + to_string(type) + ">"; }

// Tests that hold on every engine are run again with HILO_TEST_DEVICE set.
Device cpu() {
  const char* chosen = std::getenv("HILO_TEST_DEVICE");
  static const auto* const device = new Device(Device::open(chosen != nullptr ? chosen : "xla:cpu"));
  return *device;
}

Buffer upload(const Device& device, std::string_view literal) {
  return device.upload(Tensor::parse(literal));
}

Executable compile(std::string_view text, const CompileOptions& options) {
  return cpu().compile(Program::from_text(text), options);
}

Program add_program(int amount) {
  return Program::from_text(with(R"(
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %c = stablehlo.constant dense<$.0> : tensor<4xf32>
      %y = stablehlo.add %x, %c : tensor<4xf32>
      return %y : tensor<4xf32>
    })",
                                 std::to_string(amount)),
                            "add");
}

Program in_place_program(int size) {
  return Program::from_text(with(R"(
    func.func @main(%x: $ {tf.aliasing_output = 0 : i32}, %y: $ {tf.aliasing_output = 1 : i32}) -> ($, $) {
      %sum = stablehlo.add %x, %y : $
      %product = stablehlo.multiply %x, %y : $
      return %sum, %product : $, $
    })",
                                 mlir_type(Type(DType::f32, {size}))));
}

Program matmul_program() {
  return Program::from_text(with(R"(
    func.func @main(%x: $) -> $ {
      %y = stablehlo.dot %x, %x : ($, $) -> $
      return %y : $
    })",
                                 "tensor<64x64xf32>"));
}

// The flag is read at a place that moves, so that the compiler cannot take the read out of the loop. The
// product keeps the loop from becoming one kernel, and makes XLA treat the program as a large one.
constexpr std::string_view gate_loop = R"(
  func.func @main(%flags: tensor<2xi32>) -> tensor<4xf32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %start = stablehlo.constant dense<0.015625> : $
    %end:2 = stablehlo.while(%at = %zero, %m = %start) : tensor<i32>, $
    cond {
      %slice = stablehlo.dynamic_slice %flags, %at, sizes = [1] : (tensor<2xi32>, tensor<i32>) -> tensor<1xi32>
      %flag = stablehlo.reshape %slice : (tensor<1xi32>) -> tensor<i32>
      %closed = stablehlo.compare EQ, %flag, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %closed : tensor<i1>
    } do {
      %next = stablehlo.xor %at, %one : tensor<i32>
      %same = stablehlo.dot %m, %m : ($, $) -> $
      stablehlo.return %next, %same : tensor<i32>, $
    }
    %corner = stablehlo.slice %end#1 [0:1, 0:4] : ($) -> tensor<1x4xf32>
    %row = stablehlo.reshape %corner : (tensor<1x4xf32>) -> tensor<4xf32>
    %ones = stablehlo.sign %row : tensor<4xf32>
    return %ones : tensor<4xf32>
  })";

Program gate_program() { return Program::from_text(with(gate_loop, "tensor<64x64xf32>")); }

Gate::Gate(const Device& device)
    : flags_(Tensor::zeros(Type(DType::i32, {2}))),
      shared_(device.share(flags_)),
      loop_(device.compile(gate_program())) {}

Gate::~Gate() {
  open();
  for (const Run& run : runs_) EXPECT_NO_THROW(run.wait());
}

Run Gate::submit() { return runs_.emplace_back(loop_.submit(shared_)); }

void Gate::open() { std::atomic_ref(flags_.mutable_values<std::int32_t>().front()).store(1); }

}  // namespace hilo::test
