// A place where a module calls the host. IREE has no custom call, so each is a function that the module
// imports, and what XLA would pass with the call is kept beside the code.
#pragma once

#include <hilo/type.hpp>
#include <optional>
#include <string>
#include <vector>

#include "ir/attribute.hpp"
#include "passes/host_call_form.hpp"

namespace hilo::iree {

/// Site N is the import "hilo.call_N". Compiled code in bundles holds these spellings for ever.
inline constexpr std::string_view import_module = "hilo";
inline std::string import_name(std::size_t site) { return "call_" + std::to_string(site); }

struct HostSite {
  struct Result {
    Type type;
    /// How the module takes it: a type of as many bytes.
    Type passed;
    /// The operand whose contents it starts with.
    std::optional<std::size_t> alias;
  };

  passes::HostCallKind kind;
  std::string name;
  ir::Dictionary config;
  /// As the host function sees them, without tokens.
  std::vector<Type> operands;
  std::vector<Result> results;
};

}  // namespace hilo::iree
