// What an operation is written with: blame for errors, and adding ops, regions and functions to the current
// trace. An operation reads
//
//   Value twice(const Operand& x) {
//     return tracing::operation("twice", {x}, [&] { return constant(x) * 2; });
//   }
//
// Inside the body, other operations may be called freely: errors and locations stay the outermost one's.
#pragma once

#include <hilo/value.hpp>
#include <memory>
#include <string_view>

#include "core/fail.hpp"
#include "ir/module.hpp"
#include "trace/context.hpp"

namespace hilo::tracing {

template <class... Args>
void require(bool condition, Pattern<Args...> pattern, const Args&... arguments) {
  if (!condition) fail(ErrorCode::invalid_argument, pattern, arguments...);
}

/// The span of one operation. Use it through `operation`.
class Blame {
 public:
  Blame(std::string_view name, const Operands& operands) noexcept;
  Blame(const Blame&) = delete;
  Blame& operator=(const Blame&) = delete;
  ~Blame();

  /// Checks that there is a trace, and that each Value among the operands can be used in it.
  void begin();
  /// Call it in a catch block.
  [[noreturn]] void rethrow(const Error& error) const;

 private:
  std::string_view name_;
  const Operands& operands_;
  Trace* trace_;
  bool is_outermost_;
};

/// Runs `body`. An Error leaves it as "model.cpp:12: matmul(2x3xf32, 4xf32): cause".
template <class Body>
auto operation(std::string_view name, const Operands& operands, const Body& body) {
  Blame blame(name, operands);
  try {
    blame.begin();
    return body();
  } catch (const Error& error) {
    blame.rethrow(error);
  }
}

/// Calls a function of the user's from inside an operation, so that its operations are blamed for themselves.
Values call_user(const FlatFunction& function, const Values& arguments);

/// Each adds one checked op to the current region. The second is for an op that declares its result type.
Value emit(ir::OpKind kind, const Values& operands, ir::Dictionary attributes = {});
Value emit(ir::OpKind kind, const Type& result, const Values& operands, ir::Dictionary attributes = {});
Values emit_all(ir::OpKind kind, const Values& operands, ir::Dictionary attributes = {},
                ir::Regions regions = {});

ir::Types node_types(const Values& values);

/// A region that ends in `stablehlo.return`. `body` may use the Values around it.
std::unique_ptr<ir::Region> trace_region(const ir::Types& argument_types, const FlatFunction& body);
ir::Regions one_region(std::unique_ptr<ir::Region> region);

struct Closure {
  /// Private, in the current trace's module, and dropped at the end if nothing calls it. It takes the given
  /// arguments, then one for each of `captured`.
  ir::Function& function;
  /// The Values from outside that the body used. Small constants are copied in instead.
  Values captured;
};

/// Traces a function of the user's, under an unused name that starts with `stem`.
Closure trace_function(std::string_view stem, const ir::Types& argument_types, const FlatFunction& body);

/// Both check the arguments' types. The function must be in the current trace's module.
Values inline_function(const ir::Function& function, const Values& arguments);
Values call_function(const ir::Function& function, const Values& arguments);
/// Adds copies of a region's ops, and gives what it returns.
Values inline_region(const ir::Region& region, const Values& arguments);

}  // namespace hilo::tracing
