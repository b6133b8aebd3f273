#include "trace/transforms/scan.hpp"

#include <limits>
#include <utility>

namespace hilo::transforms {
namespace {

constexpr std::string_view scan_name = "hilo.scan";

void lower_scan(ir::Op& op) {
  const Scope scope(Scope::module(), ir::Builder::before(op));
  const Scan scan = Scan::of(op);
  const Terms operands = terms_of(op.operands());
  Terms state = part_of(operands, 0, scan.carries);
  for (const ir::Value* stack : op.results().subspan(scan.carries)) state.push_back(zeros(stack->type()));
  if (scan.length == 0) {
    op.replace_with(values_of(state));
    return;
  }
  state.insert(state.begin(), zeros(scan.position_type()));
  const auto length = static_cast<double>(scan.length);
  auto condition =
      make_region(types_of(state), [&](const Terms& now) { return Terms{compare(now[0], "LT", length)}; });
  auto body = make_region(types_of(state), [&](const Terms& now) {
    const Term position = scan.is_reversed ? (length - 1) - now[0] : now[0];
    Terms arguments = concatenated({position}, part_of(now, 1, scan.carries));
    for (const Term array : part_of(operands, scan.carries))
      arguments.push_back(index_axis(array, 0, position));
    Terms next = inlined(op.region(), arguments);
    for (Index i = scan.carries; i < std::ssize(next); ++i) {
      next[i] = update_axis(now[i + 1], 0, position, next[i]);
    }
    return concatenated({now[0] + 1}, next);
  });
  op.replace_with(
      values_of(part_of(emit_with(OpKind::while_, state, {}, std::move(condition), std::move(body)), 1)));
}

}  // namespace

bool Scan::is(const ir::Op& op) { return op.is(OpKind::unknown) && op.name() == scan_name; }

Scan Scan::of(const ir::Op& op) {
  return {op.attribute("length").as_integer(), op.attribute("carries").as_integer(),
          op.attribute("is_reversed").as_bool()};
}

ir::Type Scan::position_type() const {
  return ir::Type::tensor(length > std::numeric_limits<std::int32_t>::max() ? DType::i64 : DType::i32);
}

ir::Types Scan::body_types(const Terms& operands) const {
  ir::Types types{position_type()};
  for (Index i = 0; i < std::ssize(operands); ++i) {
    const Term x = operands[i];
    types.push_back(i < carries ? x.type() : x.type().with_dims(picked(x.dims(), range(1, x.rank()))));
  }
  return types;
}

Terms Scan::add(const Terms& operands, std::unique_ptr<ir::Region> body) const {
  ir::Types results = ir::types_of(body->returned());
  for (Index i = carries; i < std::ssize(results); ++i) {
    results[i] = results[i].with_dims(concatenated({length}, dims_of(results[i])));
  }
  ir::Op& op = Scope::builder().insert(ir::Op::create(scan_name, values_of(operands), results,
                                                      {{"carries", Attribute::integer(carries)},
                                                       {"is_reversed", Attribute::boolean(is_reversed)},
                                                       {"length", Attribute::integer(length)}}));
  op.add_region(std::move(body));
  op.location = Scope::builder().location;
  return terms_of(op.results());
}

Terms Scan::add(const Terms& operands, const Body& body) const {
  return add(operands, make_region(body_types(operands), body));
}

void lower_scans(const ir::Region& region) {
  ir::walk(region, [](ir::Op& op) {
    if (Scan::is(op)) lower_scan(op);
  });
}

}  // namespace hilo::transforms
