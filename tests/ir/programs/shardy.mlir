// The forms of Shardy that the pinned plugin has too.
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=2]>
  sdy.mesh @wide = <["z"=4], device_ids=[3, 2, 1, 0]> {a.note}
  sdy.mesh @single = <[], device_ids=[0]>
  func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<8x8xf32> {
    %0 = sdy.sharding_constraint %a <@mesh, [{"x", ?}p1, {?}], replicated={"y"}> : tensor<8x8xf32>
    %1 = sdy.reshard %0 <@wide, [{"z":(2)2}, {"z":(1)2}]> : tensor<8x8xf32>
    %2 = stablehlo.add %1, %1 {sdy.sharding = #sdy.sharding_per_value<[<mesh<["w"=4]>, [{"w"}, {}]>]>, sdy.sharding_rule = #sdy.op_sharding_rule<([i, j], [i, j])->([i, j]) {i=8, j=8}>} : tensor<8x8xf32>
    %3 = sdy.manual_computation(%2) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%shard: tensor<4x8xf32>) {
      sdy.return %shard : tensor<4x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %4 = sdy.named_computation<"part">(%3) out_shardings=[<@mesh, [{}, {"y"}]>] (%whole: tensor<8x8xf32>) {
      sdy.return %whole : tensor<8x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %5 = sdy.propagation_barrier %4 allowed_direction=BACKWARD : tensor<8x8xf32>
    sdy.sharding_group %5 group_id=3 : tensor<8x8xf32>
    %6 = sdy.constant dense<1.0> : tensor<8x8xf32>
    %edge = stablehlo.negate %6 : tensor<8x8xf32>
    %7 = sdy.data_flow_edge %edge sharding=<@mesh, [{}, {}]> : tensor<8x8xf32>
    %8 = sdy.all_gather [{"x"}, {}] %a out_sharding=<@mesh, [{}, {}]> : tensor<8x8xf32>
    %9 = sdy.all_slice [{}, {"y"}] %a out_sharding=<@mesh, [{"x"}, {"y"}]> : tensor<8x8xf32>
    %10 = sdy.all_to_all [{"x"}: 0->1] %a out_sharding=<@mesh, [{}, {"x"}]> : tensor<8x8xf32>
    %11 = sdy.collective_permute %a out_sharding=<@mesh, [{"y"}, {}]> : tensor<8x8xf32>
    %12 = sdy.all_reduce {"y"} %a out_sharding=<@mesh, [{"x"}, {}]> : tensor<8x8xf32>
    %13 = sdy.reduce_scatter [{}, {"y"}] %a out_sharding=<@mesh, [{"x"}, {"y"}]> : tensor<8x8xf32>
    return %5 : tensor<8x8xf32>
  }
}
