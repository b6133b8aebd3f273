// Shardy, the rest of CHLO, and the few ops of other dialects that turn up in StableHLO programs.
#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

Types constant_like(const Op& op) {
  const Attribute& value = op.attribute("value");
  const bool is_number = value.is(AttributeKind::floating) || value.is(AttributeKind::integer);
  return {tensor(op, 0).with_element(is_number ? value.element_type() : declared(op).element())};
}

/// A region that stands for the op, with the types of one shard if the computation is manual.
Types computation(const Op& op) {
  require_count("the region's arguments", op.region().arguments().size(), std::ssize(op.operands()));
  if (op.is(OpKind::sdy_named_computation)) return types_of(op.region().returned());
  require_count("values that the region returns", op.region().returned().size(), std::ssize(op.results()));
  return types_of(op.results());
}

/// An op that changes only how its operand is spread over devices.
OpInfo resharding(OpKind kind, std::string_view name, std::string_view axes = {}) {
  OpInfo info{kind, name, 1, 1, same_as_operands, {record("out_sharding", "sdy.sharding")}};
  if (!axes.empty()) info.attributes.push_back(anything(axes));
  return info;
}

}  // namespace

void add_dialect_ops(Table& table) {
  constexpr unsigned effectful = OpInfo::effectful;
  constexpr AttributeSpec sharding = record("sharding", "sdy.sharding");
  constexpr AttributeSpec inputs = record("in_shardings", "sdy.sharding_per_value");
  constexpr AttributeSpec outputs = record("out_shardings", "sdy.sharding_per_value");
  constexpr AttributeSpec tolerance = optional(anything("tolerance"));
  table.insert(
      table.end(),
      {
          {OpKind::chlo_constant_like, "chlo.constant_like", 1, 1, constant_like, {anything("value")}},
          {OpKind::chlo_scan,
           "chlo.scan",
           any,
           any,
           nullptr,
           {integer("dimension"), optional(integer("scan_dim_size")), optional(boolean("is_reverse")),
            optional(boolean("is_associative"))},
           0,
           1},

          {OpKind::sdy_mesh,
           "sdy.mesh",
           0,
           0,
           nullptr,
           {string("sym_name"), record("mesh", "sdy.mesh")},
           effectful},
          {OpKind::sdy_sharding_constraint,
           "sdy.sharding_constraint",
           1,
           1,
           same_as_operands,
           {sharding},
           effectful},
          {OpKind::sdy_reshard, "sdy.reshard", 1, 1, same_as_operands, {sharding}},
          {OpKind::sdy_data_flow_edge, "sdy.data_flow_edge", 1, 1, same_as_operands, {optional(sharding)}},
          {OpKind::sdy_propagation_barrier,
           "sdy.propagation_barrier",
           1,
           1,
           same_as_operands,
           {anything("allowed_direction")}},
          {OpKind::sdy_sharding_group, "sdy.sharding_group", 1, 0, nullptr, {integer("group_id")}, effectful},
          {OpKind::sdy_manual_computation,
           "sdy.manual_computation",
           any,
           any,
           computation,
           {inputs, outputs, record("manual_axes", "sdy.manual_axes")},
           0,
           1},
          {OpKind::sdy_named_computation,
           "sdy.named_computation",
           any,
           any,
           computation,
           {string("name"), optional(inputs), optional(outputs)},
           0,
           1},
          {OpKind::sdy_return, "sdy.return", any, 0, nullptr, {}, OpInfo::terminator},
          resharding(OpKind::sdy_all_gather, "sdy.all_gather", "gathering_axes"),
          resharding(OpKind::sdy_all_reduce, "sdy.all_reduce", "reduction_axes"),
          resharding(OpKind::sdy_all_slice, "sdy.all_slice", "slicing_axes"),
          resharding(OpKind::sdy_all_to_all, "sdy.all_to_all", "params"),
          resharding(OpKind::sdy_collective_permute, "sdy.collective_permute"),
          resharding(OpKind::sdy_reduce_scatter, "sdy.reduce_scatter", "reduce_scatter_axes"),
          resharding(OpKind::sdy_replicated_to_unreduced, "sdy.replicated_to_unreduced", "axes"),
          resharding(OpKind::sdy_sharded_to_unreduced, "sdy.sharded_to_unreduced", "axes"),

          {OpKind::check_expect_eq, "check.expect_eq", 2, 0, nullptr, {}, effectful},
          {OpKind::check_expect_eq_const,
           "check.expect_eq_const",
           1,
           0,
           nullptr,
           {dense("value")},
           effectful},
          {OpKind::check_expect_almost_eq, "check.expect_almost_eq", 2, 0, nullptr, {tolerance}, effectful},
          {OpKind::check_expect_almost_eq_const,
           "check.expect_almost_eq_const",
           1,
           0,
           nullptr,
           {dense("value"), tolerance},
           effectful},
          {OpKind::check_expect_close,
           "check.expect_close",
           2,
           0,
           nullptr,
           {optional(integer("max_ulp_difference", "ui64")), optional(integer("min_ulp_difference", "ui64"))},
           effectful},

          {OpKind::arith_constant, "arith.constant", 0, 1, nullptr, {anything("value")}},
          {OpKind::arith_index_cast, "arith.index_cast", 1, 1},
          {OpKind::shape_broadcast, "shape.broadcast", any, 1},
          {OpKind::shape_const_shape, "shape.const_shape", 0, 1, nullptr, {dense("shape")}},
          {OpKind::shape_shape_of, "shape.shape_of", 1, 1},
          {OpKind::tensor_cast, "tensor.cast", 1, 1},
          {OpKind::tensor_dim, "tensor.dim", 2, 1},
          {OpKind::tensor_extract, "tensor.extract", any, 1},
          {OpKind::tensor_from_elements, "tensor.from_elements", any, 1},
          {OpKind::unrealized_conversion_cast, "builtin.unrealized_conversion_cast", any, any},
      });
}

}  // namespace hilo::ir::rules
