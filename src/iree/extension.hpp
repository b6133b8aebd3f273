// IREE's Python extension, for the files behind runtime.hpp.
#pragma once

#include "core/fail.hpp"
#include "iree/python.hpp"

namespace hilo::iree {

struct Extension {
  python::Object module;
  /// The process's one VmInstance.
  python::Object instance;
  python::Object buffer_view_class;
};

/// Needs `load_runtime` to have succeeded.
const Extension& extension();

/// One of the runtime's exceptions, with the code of its status, and without its source lines and stack.
Error from_status(const Error& raised);

/// Runs `work` with the interpreter's lock.
template <class Work>
decltype(auto) in_python(const Work& work) {
  try {
    const python::Lock lock;
    return work(extension().module);
  } catch (const Error& raised) {
    throw from_status(raised);
  }
}

}  // namespace hilo::iree
