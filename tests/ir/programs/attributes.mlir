// MLIR's own attributes, aliases, and an op that nobody knows.
!matrix = tensor<2x2xf32>
#ones = dense<1.0> : !matrix
func.func @main() -> !matrix {
  %0 = stablehlo.constant #ones
  %1 = stablehlo.constant dense<[[0.1, -0.0], [0x7F800000, 0xFFC00001]]> : !matrix
  %2 = stablehlo.constant dense<[4.9406564584124654E-324, 1.7976931348623157E+308, 1., 0.30000000000000004]> : tensor<4xf64>
  %3 = stablehlo.constant dense<[1.401300e-45, 3.40282347E+38, 7.038531e-26, 1.0e-60]> : tensor<4xf32>
  %4 = stablehlo.constant dense<[-9223372036854775808, 0x7FFFFFFFFFFFFFFF]> : tensor<2xi64>
  %5 = stablehlo.constant dense<18446744073709551615> : tensor<3xui64>
  %6 = stablehlo.constant dense<[-8, 7, 15]> : tensor<3xi4>
  %7 = stablehlo.constant dense<[(1.5,-2.0), (0xFF800000,0.0)]> : tensor<2xcomplex<f32>>
  %8 = stablehlo.constant dense<[true, false]> : tensor<2xi1>
  %9 = stablehlo.constant dense<"0x0100FEFF"> : tensor<2xi16>
  %10 = stablehlo.constant dense<"0x0000c03f"> : !matrix
  %11 = stablehlo.constant dense<> : tensor<0x3xf32>
  %12 = stablehlo.constant dense<7> : tensor<3x0xi8>
  %13 = stablehlo.constant dense<[0.3, 448.0, 0x7F]> : tensor<3xf8E4M3FN>
  %14 = stablehlo.constant dense<[0.3, -7.5]> : tensor<2xf6E2M3FN>
  %15 = stablehlo.constant dense<[1.00390625, 65504.0]> : tensor<2xbf16>
  %16 = "some.op"(%0) <{kept = #ones}> ({
  ^entry(%inner: !some.type<"a>b", (i32) -> i32>):
    "some.end"() : () -> ()
  }, {
  }) {
    text = "tab\t\"quoted\" \\ \00\FF é", "odd key" = unit, flag, nested = @a::@"b c", small = -3 : i7, wide = 1 : i128,
    arrays = [array<i1: true, false>, array<i32: -1>, array<i64>, array<f32: 1.5>], half = 0.1 : f16,
    kind = (tensor<*xf32>, memref<2xf32>) -> index, other = #some.attribute<[1, {a}]>, words = dense<["a", ">"]> : tensor<2x!some.string>
  } : (!matrix) -> tuple<>
  return %1 : !matrix
}
