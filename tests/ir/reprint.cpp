// Reads many programs, of text or bytecode, in one process, and prints each again.
// Usage: ir_reprint VERSION FOLDER < PATHS
// The Nth path of the input becomes FOLDER/N.mlir, or else FOLDER/N.error with the error's code and message.
#include <fstream>
#include <iostream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"

int main(int argc, char** argv) try {
  const auto target = argc == 3 ? hilo::ir::parse_version(argv[1]) : std::nullopt;
  if (!target) {
    std::cerr << "usage: ir_reprint VERSION FOLDER < PATHS\n";
    return 2;
  }
  std::string path;
  for (int number = 0; std::getline(std::cin, path); ++number) {
    const std::string stem = hilo::formatted("{}/{}", argv[2], number);
    try {
      const hilo::SharedBytes file = hilo::read_file(path);
      const hilo::ir::Module module = hilo::ir::is_bytecode(file.span()) ? hilo::ir::read_bytecode(file)
                                                                         : hilo::ir::read_text(file.text());
      const std::string text = print(module, {.target = *target});
      std::ofstream(stem + ".mlir") << text;
    } catch (const hilo::Error& error) {
      std::ofstream(stem + ".error") << to_string(error.code()) << ": " << error.what();
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
