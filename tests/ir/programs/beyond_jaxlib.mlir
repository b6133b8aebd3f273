// What jaxlib has no dialect for: quantised types, checks, shape arithmetic. And a resource, which Hilo inlines.
func.func @main(%x: tensor<?x2xf32>) {
  %0 = stablehlo.constant() <{value = dense<[1, -2]> : tensor<2xi8>}> : () -> tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5:1, 2.5e-1}>>
  %1 = stablehlo.uniform_dequantize %0 : (tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5:1, 2.5e-1}>>) -> tensor<2xf32>
  %2 = stablehlo.uniform_quantize %1 : (tensor<2xf32>) -> tensor<2x!quant.uniform<u4:f32, 0.1:8>>
  %3 = stablehlo.constant dense_resource<weights> : tensor<2xf32>
  check.expect_eq %1, %3 : tensor<2xf32>
  check.expect_eq_const %1, dense<[0.0, -0.5]> : tensor<2xf32>
  check.expect_almost_eq %1, %3, tolerance = 0.01 : tensor<2xf32>
  check.expect_almost_eq_const %1, dense<0.0> : tensor<2xf32> {tolerance = 0.5 : f64}
  check.expect_close %1, %3, max_ulp_difference = 3, min_ulp_difference = 0 : tensor<2xf32>, tensor<2xf32>
  %4 = shape.shape_of %x : tensor<?x2xf32> -> tensor<2xindex>
  %5 = shape.const_shape [1, 2] : tensor<2xindex>
  %6 = shape.broadcast %4, %5 : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>
  %7 = arith.constant 0 : index
  %8 = tensor.dim %x, %7 : tensor<?x2xf32>
  %9 = tensor.extract %6[%7] : tensor<2xindex>
  %10 = arith.index_cast %9 : index to i32
  %11 = tensor.from_elements %10, %10 : tensor<2xi32>
  %12 = tensor.cast %x : tensor<?x2xf32> to tensor<3x2xf32>
  %13 = unrealized_conversion_cast %8 : index to tensor<i32>
  return
}
{-#
  dialect_resources: {
    builtin: {
      weights: "0x0400000000000000000000BF"
    }
  }
#-}
