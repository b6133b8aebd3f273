// Small programs for the tests of the IR.
#pragma once

#include <string>
#include <string_view>

#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "support/support.hpp"

namespace hilo::ir {

/// A function `main` with these arguments and ops, which start on line 2, and no results.
inline std::string main_with(std::string_view arguments, std::string_view ops) {
  return "func.func @main(" + std::string(arguments) + ") {\n" + std::string(ops) + "\nreturn\n}\n";
}

inline std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

/// The text of a file in tests/ir/programs.
inline std::string program_text(const std::string& name) {
  return test::file_contents(test::source_dir() / "tests/ir/programs" / (name + ".mlir"));
}

inline testing::AssertionResult is_refused(std::string_view text,
                                           std::initializer_list<std::string_view> words,
                                           ErrorCode code = ErrorCode::invalid_argument) {
  return test::fails_with(code, words, [&] { read_text(text); });
}

}  // namespace hilo::ir
