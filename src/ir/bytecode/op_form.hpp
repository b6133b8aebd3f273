// What the reader knows of an op from its name in the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/bytecode/container.hpp"
#include "ir/op_kind.hpp"

namespace hilo::ir::bytecode {

struct Property {
  std::string_view name;
  bool is_optional;
};

/// An op's own attributes, in the order in which they are stored. The file has their values but no names.
using Layout = std::vector<Property>;

struct OpForm {
  enum class Role { op, function, module };

  std::string name;  ///< As in the file: "vhlo.add_v1".
  Role role = Role::op;
  OpKind kind = OpKind::unknown;
  bool is_vhlo = false;
  /// A VHLO op has exactly one. Other dialects add properties from release to release, so their ops have one
  /// for each length that is known.
  std::vector<Layout> layouts = {};
};

/// Empty for a VHLO op that no release up to `current_version` has.
std::optional<OpForm> find_op_form(const OpName& name);

}  // namespace hilo::ir::bytecode
