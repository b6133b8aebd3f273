// The builtin attributes, types and locations.
module @attributes attributes {
  test.numbers = [true, -3 : i8, 200 : ui8, -2 : si32, 7 : index, -9223372036854775808, 18446744073709551615 : ui64,
                  -0.0 : f16, 1.5 : bf16, 0x7FC00001 : f32, 1.0e300, 0.5 : f8E4M3FN, 1.0 : tf32],
  test.names = ["", "a\00\FF\"", "typed" : i32, @main, @outer::@inner, unit, {inner = {}}],
  test.arrays = [array<i1: true, false>, array<i8: -1>, array<i32>, array<i64: 1, -2>],
  test.tensors = [dense<[true, false, true]> : tensor<3xi1>, dense<true> : tensor<20xi1>, dense<> : tensor<0xi1>,
                  dense<[-8, 7]> : tensor<2xi4>, dense<[0, 3]> : tensor<2xui2>, dense<[0.5, -6.0]> : tensor<2xf4E2M1FN>,
                  dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>, dense<[1, 2]> : tensor<2xindex>],
  test.types = [i3, f80, none, complex<f64>, tuple<>, tuple<i32, tuple<f32>>, tensor<*xf32>, tensor<2xf32, "layout">,
                tensor<?x3xf32, #stablehlo.bounds<4, ?>>, (i32, f32) -> f32, () -> (), !stablehlo.token]
} {
  func.func private @declared(tensor<f32> {test.flag}) -> (tensor<f32> {test.name = "y"})

  func.func @main(%x: tensor<f32> loc("x"), %y: tensor<f32> loc(unknown)) -> tensor<f32> {
    %0 = stablehlo.add %x, %y : tensor<f32> loc(callsite("inner"("a.py":1:2 to :9) at "b.py":3:4 to 5:6))
    %1 = stablehlo.add %0, %x : tensor<f32> loc(fused["a.py":7:8, "name"])
    %2 = call @declared(%1) : (tensor<f32>) -> tensor<f32> loc(fused<{pass = "fold"}>["a.py":9:0, "b.py":1])
    return %2 : tensor<f32>
  }
}
