#include "trace/operation.hpp"

#include <unordered_set>
#include <utility>

#include "trace/operands.hpp"

namespace hilo::tracing {
namespace {

class OpenRegion {
 public:
  OpenRegion(Trace& trace, ir::Region& region)
      : trace_(trace), depth_(trace.depth()), arguments(trace.open(region, Trace::Visibility::nested)) {}
  OpenRegion(const OpenRegion&) = delete;
  OpenRegion& operator=(const OpenRegion&) = delete;
  ~OpenRegion() { trace_.close_to(depth_); }

  void end(ir::OpKind terminator, const Values& results) {
    require(trace_.depth() == depth_ + 1, "a function must end the regions that it begins, and no others");
    trace_.builder().create(terminator, trace_.nodes_of(results), {});
  }

 private:
  Trace& trace_;
  std::size_t depth_;

 public:
  const Values arguments;
};

bool is_small_constant(const ir::Value& value) {
  return value.constant() != nullptr && value.constant()->bytes().size() <= Trace::small_constant_bytes;
}

/// Makes `body` use nothing from outside, and gives the values for which it now has further arguments.
ir::Values close_over(ir::Region& body) {
  std::unordered_set<const ir::Region*> inside{&body};
  ir::walk(body, [&](const ir::Op& op) {
    for (const auto& region : op.regions()) inside.insert(region.get());
  });
  ir::Values captured;
  ir::ValueMap replacements;
  ir::walk(body, [&](ir::Op& op) {
    for (std::size_t i = 0; i < op.operands().size(); ++i) {
      ir::Value* used = op.operand(i);
      if (inside.contains(used->region())) continue;
      if (!replacements.contains(used) && is_small_constant(*used)) {
        ir::Builder::at_start(body).clone(*used->producer(), replacements);
      } else if (!replacements.contains(used)) {
        replacements.set(used, body.add_argument(used->type()));
        captured.push_back(used);
      }
      op.set_operand(i, replacements[used]);
    }
  });
  return captured;
}

ir::Values checked_arguments(const ir::Region& body, const Values& arguments) {
  ir::Values nodes = Trace::current().nodes_of(arguments);
  if (ir::types_of(nodes) != ir::types_of(body.arguments())) {
    fail(ErrorCode::invalid_argument, "the function takes ({}), not ({})",
         joined(ir::types_of(body.arguments())), joined(ir::types_of(nodes)));
  }
  return nodes;
}

}  // namespace

Blame::Blame(std::string_view name, const Operands& operands) noexcept
    : name_(name),
      operands_(operands),
      trace_(Trace::current_or_null()),
      is_outermost_(trace_ == nullptr || !std::exchange(trace_->in_operation, true)) {}

Blame::~Blame() {
  if (trace_ != nullptr && is_outermost_) trace_->in_operation = false;
}

void Blame::begin() {
  Trace& trace = Trace::current();
  if (is_outermost_) trace.location = trace.location_of(operands_.site());
  for (const Operand& operand : operands_) {
    if (const auto value = held_value(operand)) trace.node_of(*value);
  }
}

void Blame::rethrow(const Error& error) const {
  if (!is_outermost_) throw;
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> shown;
  for (const Operand& operand : operands_) {
    shown.push_back(shown.size() < most_shown ? describe(operand) : "...");
    if (shown.size() > most_shown) break;
  }
  const Site site = operands_.site();
  const std::string place = site.file.empty() ? "" : formatted("{}:{}: ", site.file, site.line);
  throw error.within(formatted("{}{}({})", place, name_, joined(shown)));
}

Values call_user(const FlatFunction& function, const Values& arguments) {
  require(function != nullptr, "a function is missing");
  struct Pause {
    Trace& trace = Trace::current();
    bool was_in_operation = std::exchange(trace.in_operation, false);
    ir::Location location = trace.location;
    ~Pause() {
      trace.in_operation = was_in_operation;
      trace.location = location;
    }
  } const pause;
  return function(arguments);
}

Value emit(ir::OpKind kind, const Values& operands, ir::Dictionary attributes) {
  Trace& trace = Trace::current();
  return trace.wrap(trace.builder().add(kind, trace.nodes_of(operands), std::move(attributes)));
}

Value emit(ir::OpKind kind, const Type& result, const Values& operands, ir::Dictionary attributes) {
  Trace& trace = Trace::current();
  return trace.wrap(
      trace.builder().add(kind, ir::Type::from(result), trace.nodes_of(operands), std::move(attributes)));
}

Values emit_all(ir::OpKind kind, const Values& operands, ir::Dictionary attributes, ir::Regions regions) {
  Trace& trace = Trace::current();
  return trace.wrap(trace.builder()
                        .infer(kind, trace.nodes_of(operands), std::move(attributes), std::move(regions))
                        .results());
}

ir::Types node_types(const Values& values) { return ir::types_of(Trace::current().nodes_of(values)); }

std::unique_ptr<ir::Region> trace_region(const ir::Types& argument_types, const FlatFunction& body) {
  auto region = std::make_unique<ir::Region>(argument_types);
  OpenRegion open(Trace::current(), *region);
  open.end(ir::OpKind::return_, body(open.arguments));
  return region;
}

ir::Regions one_region(std::unique_ptr<ir::Region> region) {
  ir::Regions regions;
  regions.push_back(std::move(region));
  return regions;
}

Closure trace_function(std::string_view stem, const ir::Types& argument_types, const FlatFunction& body) {
  Trace& trace = Trace::current();
  ir::Function& function = trace.module.add_function(trace.module.unused_name(stem));
  function.visibility = "private";
  for (const ir::Type& type : argument_types) function.body.add_argument(type);
  try {
    OpenRegion open(trace, function.body);
    open.end(ir::OpKind::func_return, call_user(body, open.arguments));
  } catch (...) {
    trace.module.erase_functions([&](const ir::Function& each) { return &each == &function; });
    throw;
  }
  return {function, trace.wrap(close_over(function.body))};
}

Values inline_region(const ir::Region& region, const Values& arguments) {
  Trace& trace = Trace::current();
  trace.require_room(region);
  return trace.wrap(trace.builder().inline_region(region, checked_arguments(region, arguments)));
}

Values inline_function(const ir::Function& function, const Values& arguments) {
  return inline_region(function.body, arguments);
}

Values call_function(const ir::Function& function, const Values& arguments) {
  Trace& trace = Trace::current();
  return trace.wrap(trace.builder().call(function, checked_arguments(function.body, arguments)).results());
}

}  // namespace hilo::tracing
