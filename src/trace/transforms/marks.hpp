// Marks that steer differentiation. Each is a `stablehlo.composite` whose decomposition is the plain
// computation, so any engine can run it, and it survives printing, bundles and vmap.
//
// A rule is a function of the same module, named by the composite's attribute `rule`. It has one tangent or
// cotangent for every value, of that value's type. Those of integers and booleans are zeros, and are ignored.
#pragma once

#include <cstddef>
#include <string_view>

#include "ir/builder.hpp"

namespace hilo::transforms {

namespace mark {
inline constexpr std::string_view stop_gradient = "hilo.stop_gradient";
inline constexpr std::string_view custom_jvp = "hilo.custom_jvp";
inline constexpr std::string_view custom_vjp = "hilo.custom_vjp";
inline constexpr std::string_view exported = "hilo.exported";
}  // namespace mark

/// A composite called `name` that computes `body`.
ir::Op& composite(ir::Builder& builder, std::string_view name, const ir::Function& body, ir::Values operands,
                  ir::Dictionary attributes = {});
/// Empty unless the op is a composite.
std::string_view composite_name(const ir::Op& op);

/// `value`, with no derivative. Adds to `module` one identity function for each type.
ir::Value* stop_gradient(ir::Module& module, ir::Builder& builder, ir::Value* value);

/// Calls `body`, whose derivative is `rule`: (operands, results, tangents) -> the results' tangents.
/// The last `captured` operands have no tangents, and to differentiate with respect to one is an error.
ir::Op& custom_jvp(ir::Builder& builder, const ir::Function& body, const ir::Function& rule,
                   ir::Values operands, std::size_t captured = 0);

/// The same in reverse mode. `rule`: (operands, results, the results' cotangents) -> the cotangents of the
/// operands but the last `captured`.
ir::Op& custom_vjp(ir::Builder& builder, const ir::Function& body, const ir::Function& rule,
                   ir::Values operands, std::size_t captured = 0);

/// Calls a function that was made elsewhere, and so has lost its own marks. To differentiate it needs
/// `Options::through_exports`.
ir::Op& call_exported(ir::Builder& builder, const ir::Function& body, ir::Values operands);

/// The same for one that comes with its VJP, as jax.export stores it: (operands, the results' cotangents) ->
/// the operands' cotangents, where that of an integer or a boolean has any type and is ignored.
ir::Op& call_exported(ir::Module& module, ir::Builder& builder, const ir::Function& body,
                      const ir::Function& stored_vjp, ir::Values operands);

}  // namespace hilo::transforms
