#include "trace/transforms/transforms.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "trace/transforms/batcher.hpp"
#include "trace/transforms/differentiator.hpp"
#include "trace/transforms/regions.hpp"
#include "trace/transforms/transposer.hpp"

namespace hilo::transforms {

Pushed jvp(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
           const ir::Values& arguments, const ir::Values& tangents, const Options& options) {
  const Scope scope(module, builder);
  const Terms both = finished([&] {
    const Duals results = Differentiator(Mode::forward, options)
                              .run(*prepared(function), {terms_of(arguments), terms_of(tangents)});
    return concatenated(results.primals, results.tangents);
  });
  const Index count = std::ssize(both) / 2;
  return {values_of(part_of(both, 0, count)), values_of(part_of(both, count))};
}

Linearization linearize(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
                        const ir::Values& arguments, const std::vector<bool>& is_active,
                        const Options& options) {
  const Scope scope(module, builder);
  Linearization made;
  const Terms kept = finished([&] {
    made =
        Differentiator(Mode::split, options).linearize(*prepared(function), terms_of(arguments), is_active);
    return concatenated(terms_of(made.results), terms_of(captures(*made.linear)));
  });
  made.results = values_of(part_of(kept, 0, std::ssize(made.results)));
  // Closed, the map can outlive the module, and does not keep the forward pass alive.
  made.residuals = captures(*made.linear);
  ir::ValueMap saved;
  for (const ir::Value* value : made.residuals) saved.set(value, made.linear->add_argument(value->type()));
  ir::walk(*made.linear, [&](ir::Op& op) { op.set_operands(saved[op.operands()]); });
  return made;
}

ir::Values pull_back(ir::Module& module, const ir::Builder& builder, const Linearization& linearization,
                     const ir::Values& cotangents) {
  const Scope scope(module, builder);
  return values_of(finished([&] { return transposed(linearization, terms_of(cotangents)); }));
}

ir::Values vmap(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
                const ir::Values& arguments, const BatchAxes& argument_axes, const BatchAxes& result_axes,
                std::int64_t size) {
  const Scope scope(module, builder);
  return values_of(finished([&] {
    Batch given;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::optional<Index>& axis = argument_axes[i];
      given.add(axis ? move_axis(arguments[i], *axis, 0) : arguments[i], axis.has_value());
    }
    const Batcher::Size batch{size};
    const Batch made = Batcher(batch).run(*prepared(function), given);
    Terms results = made.terms;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (result_axes[i]) {
        results[i] = move_axis(batch.of(made, i), 0, *result_axes[i]);
      } else if (made.is_batched[i]) {
        fail(ErrorCode::invalid_argument, "result {} varies along the batch, so it needs an axis", i);
      }
    }
    return results;
  }));
}

}  // namespace hilo::transforms
