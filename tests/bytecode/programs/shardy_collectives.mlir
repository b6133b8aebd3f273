// jaxlib cannot put these in a portable artifact.
sdy.mesh @mesh = <["x"=4, "y"=2]>
sdy.mesh @shuffled = <["x"=4, "y"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>

func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<8x8xf32> {
  %0 = sdy.all_gather [{"x":(2)2}, {}] %a out_sharding=<@mesh, [{"x":(1)2}, {}]> : tensor<8x8xf32>
  %1 = sdy.all_slice [{}, {"y"}] %a out_sharding=<@mesh, [{"x"}, {"y"}]> : tensor<8x8xf32>
  %2 = sdy.all_to_all [{"x"}: 0->1] %a out_sharding=<@mesh, [{}, {"x"}]> : tensor<8x8xf32>
  %3 = sdy.collective_permute %1 out_sharding=<@shuffled, [{"x"}, {"y"}]> : tensor<8x8xf32>
  %4 = sdy.replicated_to_unreduced {"y"} %a out_sharding=<@mesh, [{"x"}, {}], unreduced={"y"}> : tensor<8x8xf32>
  %5 = sdy.all_reduce {"y"} %4 out_sharding=<@mesh, [{"x"}, {}]> : tensor<8x8xf32>
  %6 = sdy.reduce_scatter [{}, {"y"}] %4 out_sharding=<@mesh, [{"x"}, {"y"}]> : tensor<8x8xf32>
  %7 = sdy.sharded_to_unreduced [{"x"}, {}] %a out_sharding=<@mesh, [{}, {}], unreduced={"x"}> : tensor<8x8xf32>
  return %5 : tensor<8x8xf32>
}
