// Every custom form of StableHLO and CHLO.
module @forms attributes {mhlo.num_replicas = 1 : i32} {
  func.func @elementwise(%x: tensor<2x3xf32> {tf.aliasing_output = 0 : i32}, %p: tensor<i1>)
      -> (tensor<2x3xf32> {jax.result_info = "result"}, tensor<2x3xi1>) {
    %0 = stablehlo.add %x, %x : tensor<2x3xf32>
    %1 = stablehlo.convert %0 : (tensor<2x3xf32>) -> tensor<2x3xi32>
    %2 = stablehlo.complex %x, %0 : tensor<2x3xcomplex<f32>>
    %3 = stablehlo.abs %2 : (tensor<2x3xcomplex<f32>>) -> tensor<2x3xf32>
    %4 = stablehlo.compare  LT, %x, %3,  TOTALORDER : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %5 = stablehlo.compare EQ, %1, %1 : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi1>
    %6 = stablehlo.select %p, %x, %3 : tensor<i1>, tensor<2x3xf32>
    %7 = stablehlo.clamp %x, %6, %3 : tensor<2x3xf32>
    %8 = stablehlo.reduce_precision %7, format = e8m10 : tensor<2x3xf32>
    %9 = stablehlo.exponential %8 {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-5, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<2x3xf32>
    %10 = stablehlo.bitcast_convert %9 : (tensor<2x3xf32>) -> tensor<2x3x4xui8>
    %11 = chlo.erf %9 : tensor<2x3xf32> -> tensor<2x3xf32>
    %12 = chlo.zeta %11, %x : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
    %13 = chlo.broadcast_compare %x, %12 {comparison_direction = #chlo<comparison_direction GE>} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %values, %indices = chlo.top_k(%x, k = 2) : tensor<2x3xf32> -> (tensor<2x2xf32>, tensor<2x2xi32>)
    %14 = "chlo.constant_like"(%x) <{value = 2.5 : f32}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return %12, %13 : tensor<2x3xf32>, tensor<2x3xi1>
  }

  func.func private @shapes(%x: tensor<4x6xf32>, %i: tensor<i32>, %shape: tensor<2xi32>, %z: tensor<f32>) {
    %0 = stablehlo.iota dim = 1 : tensor<4x6xi32>
    %1 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<2xi32>) -> tensor<?x?xi32>
    %2 = stablehlo.broadcast %z, sizes = [2, 3] : (tensor<f32>) -> tensor<2x3xf32>
    %3 = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<4x6xf32>) -> tensor<6x5x4xf32>
    %4 = stablehlo.dynamic_broadcast_in_dim %z, %shape, dims = [] : (tensor<f32>, tensor<2xi32>) -> tensor<?x2xf32>
    %5 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
    %6 = stablehlo.slice %x [1:3, 0:6:4] : (tensor<4x6xf32>) -> tensor<2x2xf32>
    %7 = stablehlo.dynamic_slice %x, %i, %i, sizes = [1, 2] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %8 = stablehlo.dynamic_update_slice %x, %7, %i, %i : (tensor<4x6xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
    %9 = stablehlo.pad %x, %z, low = [1, -1], high = [0, 2], interior = [1, 0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<8x7xf32>
    %10 = stablehlo.reverse %x, dims = [1] : tensor<4x6xf32>
    %11 = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
    %12 = stablehlo.reshape %x : (tensor<4x6xf32>) -> tensor<24xf32>
    %13 = stablehlo.set_dimension_size %x, %i, dim = 0 : (tensor<4x6xf32>, tensor<i32>) -> tensor<?x6xf32, #stablehlo.bounds<4, ?>>
    %14 = stablehlo.get_dimension_size %13, dim = 0 : (tensor<?x6xf32, #stablehlo.bounds<4, ?>>) -> tensor<i32>
    %15 = stablehlo.real_dynamic_slice %x, %shape, %shape, %shape : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %16 = "stablehlo.gather"(%x, %shape) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 6>}> : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<2x6xf32>
    %17 = "stablehlo.scatter"(%x, %shape, %16) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<4x6xf32>, tensor<2xi32>, tensor<2x6xf32>) -> tensor<4x6xf32>
    %18 = stablehlo.rng %z, %z, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<?x?xf32>
    %seed = stablehlo.constant dense<[1, 2]> : tensor<2xui64>
    %state, %bits = stablehlo.rng_bit_generator %seed, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
    func.return
  }

  func.func private @products(%a: tensor<2x4x4xf32>, %m: tensor<4x4xf32>, %k: tensor<3x4x6xf32>) {
    %0 = stablehlo.dot %m, %m, precision = [HIGH, HIGHEST] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = stablehlo.dot_general %a, %a, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2x4x4xf32>, tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
    %2 = stablehlo.dot_general %m, %m, contracting_dims = [] x [] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4x4x4xf32>
    %3 = stablehlo.einsum %m, %m, config = "ab,bc->ac" : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %4 = stablehlo.cholesky %m, lower = true : tensor<4x4xf32>
    %5 = stablehlo.fft %m, type = RFFT, length = [4] : (tensor<4x4xf32>) -> tensor<4x3xcomplex<f32>>
    %6 = stablehlo.convolution(%a, %k) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0], window = {stride = [2], pad = [[1, 2]], lhs_dilate = [1], rhs_dilate = [1], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x4x4xf32>, tensor<3x4x6xf32>) -> tensor<6x2x3xf32>
    return
  }

  func.func private @control(%x: tensor<4xf32>, %z: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
    %0 = stablehlo.reduce(%x init: %z) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
    %1:2 = stablehlo.reduce(%x init: %z), (%x init: %0) across dimensions = [0] : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
     reducer(%a: tensor<f32>, %c: tensor<f32>) (%b: tensor<f32>, %d: tensor<f32>)  {
      %sum = stablehlo.subtract %a, %c : tensor<f32>
      stablehlo.return %sum, %d : tensor<f32>, tensor<f32>
    }
    %2:2 = stablehlo.while(%iterArg = %1#1, %iterArg_0 = %p) : tensor<f32>, tensor<i1> attributes {a.note}
     cond {
      stablehlo.return %iterArg_0 : tensor<i1>
    } do {
      %sum = func.call @"odd name"(%iterArg) : (tensor<f32>) -> tensor<f32>
      stablehlo.return %sum, %p : tensor<f32>, tensor<i1>
    }
    %3 = stablehlo.tuple %x, %2#0 : tuple<tensor<4xf32>, tensor<f32>>
    %4 = stablehlo.get_tuple_element %3[1] : (tuple<tensor<4xf32>, tensor<f32>>) -> tensor<f32>
    %5, %6 = stablehlo.optimization_barrier %4, %p : tensor<f32>, tensor<i1>
    stablehlo.optimization_barrier()
    %7 = stablehlo.composite "a.identity" %5 {composite_attributes = {k = 1}, decomposition = @"odd name", version = 1 : i32} : (tensor<f32>) -> tensor<f32>
    %8 = stablehlo.custom_call @a.target(%7) {api_version = 4 : i32, backend_config = {n = 3 : ui8}, operand_layouts = [dense<> : tensor<0xindex>], result_layouts = [dense<> : tensor<0xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (tensor<f32>) -> tensor<f32>
    %9 = stablehlo.create_token : !stablehlo.token
    %10 = stablehlo.after_all %9, %9 : !stablehlo.token
    %11 = stablehlo.replica_id : tensor<ui32>
    %12 = "stablehlo.send"(%x, %10) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true}> : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token
    %13:2 = chlo.scan (%x) inits (%z) dimension = 0 attributes {is_reverse = true} {
    ^bb0(%item: tensor<f32>, %carry: tensor<f32>):
      stablehlo.return %carry, %item : tensor<f32>, tensor<f32>
    } : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>)
    return %8 : tensor<f32>
  }

  func.func private @"odd name"(%x: tensor<f32>) -> tensor<f32> attributes {no_inline} {
    return %x : tensor<f32>
  }
  func.func private @declared(tensor<f32> {a.b = 1}) -> (tensor<i1>, tensor<i1> {a.c})
}
