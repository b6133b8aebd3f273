// CHLO, the shape computations of old programs, and ops that no one knows.
func.func @main(%x: tensor<4xf32>, %y: tensor<?xf32>) -> tensor<4xf32> {
  %0 = chlo.erf %x : tensor<4xf32> -> tensor<4xf32>
  %1 = chlo.broadcast_compare %0, %x {comparison_direction = #chlo<comparison_direction GE>,
      compare_type = #chlo<comparison_type FLOAT>} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %2:2 = chlo.top_k(%x, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
  %3 = "chlo.constant_like"(%y) {value = 2.0 : f32} : (tensor<?xf32>) -> tensor<?xf32>
  %4 = arith.constant dense<[1, 2]> : tensor<2xindex>
  %5 = "unknown.op"(%0) <{size = 3}> ({
  ^bb0(%inner: !unknown.type<3>):
    "unknown.yield"(%inner, %x) : (!unknown.type<3>, tensor<4xf32>) -> ()
  }, {
  }) {note = #unknown.attribute<"a", 1>} : (tensor<4xf32>) -> tensor<4xf32>
  return %5 : tensor<4xf32>
}
