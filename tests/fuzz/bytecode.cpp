// Any bytes are either refused with one of the documented codes, or give a module that prints as valid text.
#include <optional>

#include "core/fail.hpp"
#include "formats/jax_export.hpp"
#include "fuzz/target.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"

namespace hilo::fuzz {

bool run(std::string_view input) {
  std::optional<ir::Module> module;
  try {
    module = ir::read_bytecode(SharedBytes(as_bytes(input), nullptr));
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code != ErrorCode::corrupt_data && code != ErrorCode::invalid_argument &&
        code != ErrorCode::unsupported)
      throw;
    return false;
  }
  const std::string text = print(*module);
  in_context(text, [&] { ir::read_text(text); });
  return true;
}

std::vector<std::string> seeds() {
  std::vector<std::string> all = shared_files("stablehlo/bytecode", ".mlirbc", 12);
  for (std::string& file : shared_files("exports", ".jax", 60)) {
    all.emplace_back(read_jax_export(SharedBytes(std::move(file))).module.text());
  }
  return all;
}

}  // namespace hilo::fuzz
