// One small model for the tests of weights.
#pragma once

#include <hilo/weights.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {

/// (params, x) -> x @ params.w.T + params.b, for any count of rows. `width` is that of x and of the result.
inline Program layer(int width = 2) {
  return Program::from_text(with(R"(
    func.func @main(%w: tensor<$x$xf32> loc("params['w']"), %b: tensor<$xf32> loc("params['b']"),
                    %x: tensor<?x$xf32> loc("x")) -> tensor<?x$xf32> {
      %p = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1]
          : (tensor<?x$xf32>, tensor<$x$xf32>) -> tensor<?x$xf32>
      %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x$xf32>) -> tensor<i32>
      %first = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
      %second = stablehlo.constant dense<$> : tensor<1xi32>
      %shape = stablehlo.concatenate %first, %second, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
      %wide = stablehlo.dynamic_broadcast_in_dim %b, %shape, dims = [1]
          : (tensor<$xf32>, tensor<2xi32>) -> tensor<?x$xf32>
      %y = stablehlo.add %p, %wide : tensor<?x$xf32>
      return %y : tensor<?x$xf32>
    })",
                                 std::to_string(width)));
}

inline Weights weights_of(std::initializer_list<std::pair<const char*, std::string>> literals) {
  std::vector<NamedTensor> arrays;
  for (const auto& [key, literal] : literals) arrays.push_back({key, Tensor::parse(literal)});
  return Weights(std::move(arrays));
}

}  // namespace hilo::test
