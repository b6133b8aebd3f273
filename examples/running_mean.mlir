// Reads blocks of samples until one is marked as the last, and after each block writes the mean so far.
!token = !stablehlo.token
func.func @main() -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %block_size = stablehlo.constant dense<1000.0> : tensor<f32>
  %no = stablehlo.constant dense<false> : tensor<i1>
  %start = stablehlo.after_all : !stablehlo.token
  %end:4 = stablehlo.while(%done = %no, %sum = %zero, %count = %zero, %token = %start)
      : tensor<i1>, tensor<f32>, tensor<f32>, !token
  cond {
    %more = stablehlo.not %done : tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %samples, %is_last, %read = "stablehlo.infeed"(%token) : (!token) -> (tensor<1000xf32>, tensor<i1>, !token)
    %block_sum = stablehlo.reduce(%samples init: %zero) applies stablehlo.add across dimensions = [0]
        : (tensor<1000xf32>, tensor<f32>) -> tensor<f32>
    %next_sum = stablehlo.add %sum, %block_sum : tensor<f32>
    %next_count = stablehlo.add %count, %block_size : tensor<f32>
    %mean = stablehlo.divide %next_sum, %next_count : tensor<f32>
    %written = "stablehlo.outfeed"(%mean, %read) : (tensor<f32>, !token) -> !token
    stablehlo.return %is_last, %next_sum, %next_count, %written : tensor<i1>, tensor<f32>, tensor<f32>, !token
  }
  return %end#2 : tensor<f32>
}
