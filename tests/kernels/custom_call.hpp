// Programs that consist of one custom call.
#pragma once

#include <hilo/hilo.hpp>
#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace hilo::test {

struct CustomCall {
  std::string target;
  std::vector<Type> operands;
  std::vector<Type> results;
  /// Values as MLIR spells them.
  std::map<std::string, std::string> attributes = {};
  std::string aliases = {};

  /// Passes its arguments to the call, with no layouts: so LAPACK sees each matrix transposed.
  Program program() const {
    std::vector<std::string> names;
    std::vector<std::string> arguments;
    std::vector<std::string> returned;
    std::vector<std::string> entries;
    for (const std::string& type : spelt(operands)) {
      names.push_back(formatted("%a{}", names.size()));
      arguments.push_back(formatted("{}: {}", names.back(), type));
    }
    while (returned.size() < results.size()) returned.push_back(formatted("%r{}", returned.size()));
    entries.reserve(attributes.size());
    for (const auto& [name, value] : attributes) entries.push_back(formatted("{} = {}", name, value));
    return Program::from_text(formatted(R"(
      func.func @main({0}) -> ({1}) {{
        {2} = stablehlo.custom_call @{3}({4})
            {{api_version = 4 : i32, backend_config = {{{5}}}, output_operand_aliases = [{6}]}} : ({7}) -> ({1})
        return {2} : {1}
      }})",
                                        joined(arguments), joined(spelt(results)), joined(returned), target,
                                        joined(names), joined(entries), aliases, joined(spelt(operands))));
  }

  Executable compile() const {
    return Device::open("xla:cpu").compile(program(), {.isolation = Isolation::in_process, .cache = false});
  }

 private:
  static std::vector<std::string> spelt(const std::vector<Type>& types) {
    std::vector<std::string> texts;
    for (const Type& type : types) {
      texts.emplace_back("tensor<");
      for (const std::int64_t size : type.dims()) texts.back() += formatted("{}x", size);
      texts.back() += formatted("{}>", type.dtype());
    }
    return texts;
  }
};

inline std::string letter(char code) { return formatted("{} : ui8", int{code}); }

}  // namespace hilo::test
