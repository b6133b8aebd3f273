#include "kernels/fused/arguments.hpp"
#include "kernels/fused/kernels.hpp"
#include "kernels/fused/product.hpp"

namespace hilo::kernels::fused {

void linear(const HostCall& call, const Routines& routines) {
  Arguments arguments(call);
  const Index depth = arguments.size("depth");
  const Index columns = arguments.size("columns");
  const Index rows = arguments.result_rows(columns);
  if (columns == 0) return;  // The result does not say how many rows x has.
  const Product product{.rows = rows,
                        .depth = depth,
                        .columns = columns,
                        .dense = arguments.take_floats("x", checked_product({rows, depth})),
                        .weights = arguments.take_packed(depth, columns),
                        .epilogue = arguments.take_epilogue(rows, columns)};
  arguments.require_no_more();
  compute(call, routines, product);
}

}  // namespace hilo::kernels::fused
