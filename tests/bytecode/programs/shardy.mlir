// Shardy's attributes and ops, but for the collectives.
sdy.mesh @mesh = <["x"=4, "y"=2]>
sdy.mesh @shuffled = <["x"=4, "y"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
sdy.mesh @empty = <[]>

func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x":(1)2, ?}p1, {}], replicated={"y"}>},
                %b: tensor<8x8xf8E4M3FN> {sdy.sharding = #sdy.sharding<mesh<["z"=8]>, [{"z"}p0, {?}]>})
    -> (tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@shuffled, [{"y", "x"}, {}]>}, tensor<8x8xf8E4M3FN>) {
  %0 = sdy.sharding_constraint %a <@mesh, [{"x"}, {?}]> : tensor<8x8xf32>
  %1 = stablehlo.add %0, %a {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x"}, {}], unreduced={"y"}>]>}
      : tensor<8x8xf32>
  %2 = sdy.reshard %b <@mesh, [{}, {"y"}]> : tensor<8x8xf8E4M3FN>
  sdy.sharding_group %1 group_id=3 : tensor<8x8xf32>
  %3 = sdy.propagation_barrier %0 allowed_direction=BACKWARD : tensor<8x8xf32>
  %4 = sdy.manual_computation(%3) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>]
      manual_axes={"x"} (%shard: tensor<2x8xf32>) {
    %inner = stablehlo.negate %shard : tensor<2x8xf32>
    sdy.return %inner : tensor<2x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %5 = sdy.named_computation<"step">(%4) (%whole: tensor<8x8xf32>) {
    sdy.return %whole : tensor<8x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %6 = stablehlo.custom_call @rule(%5, %a)
      {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k], [l, k])->([ij, m]) {i=2, j=4, k=8, l=8, m=8} reduction={k} need_replication={l, m} blocked_propagation={i}, custom>}
      : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %6, %2 : tensor<8x8xf32>, tensor<8x8xf8E4M3FN>
}
