// How a function of a .vmfb is called.
#pragma once

#include <hilo/signature.hpp>
#include <span>
#include <string>
#include <vector>

#include "formats/vmfb.hpp"
#include "iree/host_site.hpp"

namespace hilo::iree {

/// Throws `unsupported`, in plain words, for a module of another release or one that needs more than Hilo
/// has.
void require_runnable(const formats::VmModule& module);

struct Interface {
  /// Reads what the module records of a function; an empty name picks `main`, or the only one. Throws for a
  /// module of another release of IREE, and for a function that takes or gives anything but tensors.
  static Interface read(const formats::VmModule& module, std::string_view function);

  std::string function;
  /// The engine's own, with tokens.
  Signature signature;
  /// What the compiled code takes and gives, without tokens. Each type has as many bytes as its counterpart.
  std::vector<Type> passed_arguments;
  std::vector<Type> passed_results;
  std::vector<HostSite> host_sites;
  /// Whether Hilo compiled it. Another's module may keep state between calls.
  bool is_hilos;
  /// The function takes a fence to wait for and one to signal, after its arguments.
  bool has_fences;
};

/// The value of `iree.reflection` on a function that Hilo compiles. It carries to `Interface::read` what IREE
/// does not record: the types before they were adapted, and the host calls.
ir::Attribute reflection_for(const ir::Types& arguments, const ir::Types& results,
                             std::span<const HostSite> host_sites);

}  // namespace hilo::iree
