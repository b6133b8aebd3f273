// What only IREE offers: its drivers, and modules for devices that are not here.
#pragma once

#include <cstddef>
#include <filesystem>
#include <hilo/api.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

/// The URI of the first device of each driver in IREE's runtime, such as "iree:vulkan". This loads the
/// runtime but starts no driver, so a URI may yet fail to open.
HILO_API std::vector<std::string> iree_drivers();

/// Compiles to IREE's own module format, for `Program::from_bytes` or for IREE's runtime and tools.
///
/// `target` is aarch64, riscv64, wasm32, metal, vulkan, cuda or hip, with an optional ":ARCH", as in
/// "hip:gfx1100". It may also be the URI of one of IREE's devices here; by default it is this processor.
/// The module has `options.function`, or else every public function of a bare module. Bound weights become
/// constants, dropped arguments are left out, and symbolic shapes need exactly one entry in `options.shapes`.
HILO_API std::vector<std::byte> compile_vmfb(const Program& program, std::string_view target = {},
                                             const CompileOptions& options = {});

/// Writes those bytes. The file appears whole or not at all.
HILO_API void save_vmfb(const std::filesystem::path& path, const Program& program,
                        std::string_view target = {}, const CompileOptions& options = {});

}  // namespace hilo
