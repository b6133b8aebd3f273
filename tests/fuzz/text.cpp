// Any text is either refused with an Error, or gives a module whose printed form reads back as itself.
#include <optional>
#include <stdexcept>

#include "core/fail.hpp"
#include "fuzz/target.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"

namespace hilo::fuzz {

bool run(std::string_view input) {
  std::optional<ir::Module> module;
  try {
    module = ir::read_text(input);
  } catch (const Error&) {
    return false;
  }
  const std::string text = print(*module);
  if (print(ir::read_text(text)) != text) throw std::logic_error("this text reads back as another:\n" + text);
  try {
    print(*module, {.target = ir::oldest_target_version});
  } catch (const Error& error) {
    return error.code() == ErrorCode::unsupported;
  }
  return true;
}

std::vector<std::string> seeds() {
  std::vector<std::string> all = source_files("tests/ir/programs", ".mlir");
  for (const std::string_view folder : {"stablehlo/testdata", "stablehlo/dynamic", "exports"}) {
    for (std::string& text : shared_files(folder, ".mlir", 30)) all.push_back(std::move(text));
  }
  return all;
}

}  // namespace hilo::fuzz
