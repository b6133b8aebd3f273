#include "passes/check_one_device.hpp"

#include "core/fail.hpp"

namespace hilo::passes {

void check_one_device(const ir::Module& module) {
  ir::walk(module, [](const ir::Op& op) {
    for (const char* name : {"replica_groups", "source_target_pairs"}) {
      const ir::Attribute& devices = op.attribute(name);
      if (!devices.is(ir::AttributeKind::dense) || !devices.as_dense().type().element().is_integer())
        continue;
      const ir::Elements& ids = devices.as_dense();
      for (std::int64_t i = 0; i < ids.size() && (i == 0 || !ids.is_splat()); ++i) {
        if (ids.integer_at(i) <= 0) continue;
        fail(ErrorCode::unsupported, "{} involves device {}, and the program runs on one device",
             describe(op), ids.integer_at(i));
      }
    }
  });
}

}  // namespace hilo::passes
