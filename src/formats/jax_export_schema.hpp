// The tables of a jax.export file, slot by slot. JAX only ever adds slots at a table's end.
#pragma once

#include "formats/flat_table.hpp"

namespace hilo {

/// The root table, which is also that of a stored VJP.
extern const FlatSchema jax_export_schema;

}  // namespace hilo
