// Finding and starting CPython.
#pragma once

#include <filesystem>

namespace hilo::iree::python {

/// The handle for `dlsym` of the process's Python, or else of a shared library that can load `extension`.
void* open_library(const std::filesystem::path& extension);

/// Starts that library's interpreter, isolated from the environment. The calling thread then holds its lock.
void initialize(void* library);

}  // namespace hilo::iree::python
