#loc1 = loc("x['w']")
module @located {
  func.func @main(%x: tensor<4xf32> loc(#loc1), %z: tensor<f32> loc("z"("model.py":1:2))) -> tensor<f32> {
    %0 = stablehlo.negate %x : tensor<4xf32> loc(#later)
    %1 = stablehlo.abs %0 : tensor<4xf32> loc(fused<"why">["a", #loc1, "model.py":7:1 to 9:3])
    %2 = stablehlo.reduce(%1 init: %z) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32> loc(#loc2)
    return %2 : tensor<f32> loc(callsite(unknown at #loc1))
  } loc("main")
} loc("module")
#loc2 = loc("model.py":12:4 to :30)
#loc3 = loc(callsite("f"(#loc2) at "caller.py":3:0))
#later = loc("jit(f)/neg"(#loc3))
