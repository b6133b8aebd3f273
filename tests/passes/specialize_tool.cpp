// specialize_tool PROGRAM ARGUMENT...: prints main of a text or bytecode program with static shapes.
// An argument is a type ("2x3xf32") or a value ("i64=3").

#include <hilo/tensor.hpp>
#include <iostream>
#include <stdexcept>

#include "core/files.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "passes/specialize.hpp"

using namespace hilo;

int main(int argc, char** argv) try {
  const SharedBytes file = read_file(argc > 1 ? argv[1] : "");
  const ir::Module module =
      ir::is_bytecode(file.span()) ? ir::read_bytecode(file) : ir::read_text(file.text());
  std::vector<passes::KnownArgument> arguments;
  for (const std::string_view text : std::span(argv + 2, argv + argc)) {
    if (text.find('=') == std::string_view::npos) {
      arguments.emplace_back(ir::Type::from(Type::parse(text)));
    } else {
      const Tensor value = Tensor::parse(text);
      arguments.emplace_back(
          ir::Elements(ir::Type::from(value.type()), SharedBytes(std::string(as_text(value.bytes())))));
    }
  }
  const ir::Module specialized = passes::specialize(module, "main", arguments);
  ir::verify(specialized);
  if (passes::needs_specializing(specialized)) throw std::logic_error("the result is not static");
  std::cout << ir::print(specialized);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
