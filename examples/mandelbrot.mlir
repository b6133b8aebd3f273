// For each point c, the number of steps for which z -> z * z + c stays within 2 of the origin.
func.func @main(%c: tensor<27x78xcomplex<f32>>, %steps: tensor<i32>) -> tensor<27x78xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %none = stablehlo.constant dense<0> : tensor<27x78xi32>
  %radius = stablehlo.constant dense<2.0> : tensor<27x78xf32>
  %end:3 = stablehlo.while(%step = %zero, %z = %c, %count = %none)
      : tensor<i32>, tensor<27x78xcomplex<f32>>, tensor<27x78xi32>
  cond {
    %more = stablehlo.compare LT, %step, %steps : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %size = stablehlo.abs %z : (tensor<27x78xcomplex<f32>>) -> tensor<27x78xf32>
    %inside = stablehlo.compare LE, %size, %radius : (tensor<27x78xf32>, tensor<27x78xf32>) -> tensor<27x78xi1>
    %stayed = stablehlo.convert %inside : (tensor<27x78xi1>) -> tensor<27x78xi32>
    %next_count = stablehlo.add %count, %stayed : tensor<27x78xi32>
    %square = stablehlo.multiply %z, %z : tensor<27x78xcomplex<f32>>
    %next_z = stablehlo.add %square, %c : tensor<27x78xcomplex<f32>>
    %next_step = stablehlo.add %step, %one : tensor<i32>
    stablehlo.return %next_step, %next_z, %next_count : tensor<i32>, tensor<27x78xcomplex<f32>>, tensor<27x78xi32>
  }
  return %end#2 : tensor<27x78xi32>
}
