// Tokens, transfers and collectives.
#include <algorithm>

#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

Types after_all(const Op& op) {
  for (const Value* operand : op.operands())
    require(operand->type().is_token(), "every operand must be a token");
  return {Type::token()};
}

Types sending(const Op& op) {
  require(!op.operands().empty() && op.operands().back()->type().is_token(),
          "the last operand must be a token");
  return {Type::token()};
}

Types receiving(const Op& op) {
  require(op.operand(0)->type().is_token(), "the operand must be a token");
  require(!op.results().empty() && op.results().back()->type().is_token(), "the last result must be a token");
  return types_of(op.results());
}

Types device_number(const Op&) { return {Type::tensor(DType::u32)}; }

/// Checks every `stride`th device from `first` on. A negative number pads a short group.
void require_distinct(const Elements& devices, std::int64_t first, std::int64_t stride,
                      std::string_view name) {
  const std::int64_t end = devices.is_splat() ? std::min(devices.size(), 2 * stride) : devices.size();
  Dims named;
  for (std::int64_t i = first; i < end; i += stride) {
    if (devices.integer_at(i) >= 0) named.push_back(devices.integer_at(i));
  }
  std::ranges::sort(named);
  if (const auto repeated = std::ranges::adjacent_find(named); repeated != named.end()) {
    fail(ErrorCode::invalid_argument, "{} has device {} twice", name, *repeated);
  }
}

void require_participants(const Op& op) {
  if (op.is(OpKind::collective_permute)) {
    const Elements& pairs = op.attribute("source_target_pairs").as_dense();
    require(pairs.type().rank() == 2 && pairs.type().dim(1) == 2, "source_target_pairs must hold pairs");
    require_distinct(pairs, 0, 2, "the list of sources");
    require_distinct(pairs, 1, 2, "the list of targets");
  } else if (const Attribute& groups = op.attribute("replica_groups");
             groups.is(AttributeKind::dense) && !op.is(OpKind::cross_replica_sum)) {
    require(groups.as_dense().type().rank() == 2, "replica_groups must have rank 2");
    require_distinct(groups.as_dense(), 0, 1, "replica_groups");
  }
}

/// The operands that are data: with a dynamic root, the last one names the root.
Types payload(const Op& op) {
  require_participants(op);
  Types types;
  const std::size_t roots = op.attribute("has_dynamic_root") ? 1 : 0;
  for (std::size_t i = 0; i == 0 || i + roots < op.operands().size(); ++i) types.push_back(tensor(op, i));
  return types;
}

Types combined(const Op& op) {
  Types results = payload(op);
  const ElementType element = combiner_elements(op.region(), op.operands().first(1))[0];
  for (Type& type : results) type = type.with_element(element);
  return results;
}

/// The number of devices in a group may be known only at run time, so the op declares the size along `name`.
Types with_declared_axis(const Op& op, std::string_view name, Types results) {
  const std::int64_t axis = op.attribute(name).as_integer();
  for (std::size_t i = 0; i < results.size(); ++i) {
    require_axis(name, axis, rank_of(results[i]));
    Shape shape(results[i]);
    shape.set(axis, declared(op, i).dim(axis), greatest_size(declared(op, i), axis));
    results[i] = shape.of(results[i].element());
  }
  return results;
}

Types all_gather(const Op& op) { return with_declared_axis(op, "all_gather_dim", payload(op)); }
Types reduce_scatter(const Op& op) { return with_declared_axis(op, "scatter_dimension", combined(op)); }

Types all_to_all(const Op& op) {
  const std::int64_t split = op.attribute("split_dimension").as_integer();
  const std::int64_t joined_axis = op.attribute("concat_dimension").as_integer();
  const std::int64_t count = op.attribute("split_count").as_integer();
  require(count > 0, "split_count must be positive");
  Types results = payload(op);
  for (Type& type : results) {
    require_axis("split_dimension", split, rank_of(type));
    require_axis("concat_dimension", joined_axis, rank_of(type));
    const std::int64_t size = type.dim(split);
    require(size == dynamic || size % count == 0, "size {} does not split into {} parts", size, count);
    if (split == joined_axis) continue;
    Shape shape(type);
    shape.set(split, size == dynamic ? dynamic : size / count);
    shape.set(joined_axis, size_product(type.dim(joined_axis), count));
    type = shape.of(type.element());
  }
  return results;
}

}  // namespace

void add_communication_ops(Table& table) {
  constexpr unsigned effectful = OpInfo::effectful;
  constexpr AttributeSpec groups = anything("replica_groups");
  constexpr AttributeSpec channel = record("channel_handle", "stablehlo.channel_handle");
  constexpr AttributeSpec pairs = dense("source_target_pairs");
  constexpr AttributeSpec global_ids = flag("use_global_device_ids");
  constexpr AttributeSpec dynamic_root = flag("has_dynamic_root");
  const std::vector<AttributeSpec> transfer{channel, optional(boolean("is_host_transfer")), optional(pairs)};
  table.insert(table.end(), {
                                {OpKind::create_token, "stablehlo.create_token", 0, 1, after_all},
                                {OpKind::after_all, "stablehlo.after_all", any, 1, after_all},
                                {OpKind::infeed,
                                 "stablehlo.infeed",
                                 1,
                                 any,
                                 receiving,
                                 {optional(string("infeed_config")), optional(list("layout"))},
                                 effectful},
                                {OpKind::outfeed,
                                 "stablehlo.outfeed",
                                 any,
                                 1,
                                 sending,
                                 {optional(string("outfeed_config"))},
                                 effectful},
                                {OpKind::send, "stablehlo.send", any, 1, sending, transfer, effectful},
                                {OpKind::recv, "stablehlo.recv", 1, any, receiving, transfer, effectful},
                                {OpKind::replica_id, "stablehlo.replica_id", 0, 1, device_number},
                                {OpKind::partition_id, "stablehlo.partition_id", 0, 1, device_number},
                                {OpKind::all_gather,
                                 "stablehlo.all_gather",
                                 any,
                                 any,
                                 all_gather,
                                 {integer("all_gather_dim"), groups, optional(channel), global_ids},
                                 effectful},
                                {OpKind::all_reduce,
                                 "stablehlo.all_reduce",
                                 any,
                                 any,
                                 combined,
                                 {groups, optional(channel), global_ids},
                                 effectful,
                                 1},
                                {OpKind::reduce_scatter,
                                 "stablehlo.reduce_scatter",
                                 1,
                                 1,
                                 reduce_scatter,
                                 {integer("scatter_dimension"), groups, optional(channel), global_ids},
                                 effectful,
                                 1},
                                {OpKind::all_to_all,
                                 "stablehlo.all_to_all",
                                 any,
                                 any,
                                 all_to_all,
                                 {integer("split_dimension"), integer("concat_dimension"),
                                  integer("split_count"), groups, optional(channel)},
                                 effectful},
                                {OpKind::collective_broadcast,
                                 "stablehlo.collective_broadcast",
                                 any,
                                 any,
                                 payload,
                                 {groups, optional(channel), dynamic_root},
                                 effectful},
                                {OpKind::collective_reduce,
                                 "stablehlo.collective_reduce",
                                 any,
                                 any,
                                 combined,
                                 {groups, optional(channel), global_ids, dynamic_root},
                                 effectful,
                                 1},
                                {OpKind::collective_permute,
                                 "stablehlo.collective_permute",
                                 1,
                                 1,
                                 payload,
                                 {pairs, optional(channel)},
                                 effectful},
                                {OpKind::cross_replica_sum,
                                 "stablehlo.cross-replica-sum",
                                 1,
                                 1,
                                 payload,
                                 {dense("replica_groups")},
                                 effectful},
                            });
}

}  // namespace hilo::ir::rules
