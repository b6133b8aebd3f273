// Transforms programs for the tests that compare with JAX, many in one process.
//
// Each request is a line, "BYTES RECIPE...", and then that many bytes of StableHLO text. A recipe is steps
// with commas between, each applied to what the one before made of `main`:
//   jvp:FLAGS    takes a tangent for each argument flagged 1, and adds those of the results
//   vjp:FLAGS    takes a cotangent for each result, and adds those of the flagged arguments
//   vmap:N:AXES  maps over N; AXES has a digit for each argument, or _ for one that is not mapped
//   same         changes nothing
// In place of a recipe, "lapack" lowers linear algebra at the end, and "through_exports" sets that option for
// the recipes after it. In place of StableHLO, the text may be a request for `traced_program`.
// The answer is a line, "ok BYTES" or "error BYTES", and a module whose `main` runs all recipes side by side.
#include <iostream>
#include <sstream>

#include "core/fail.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "passes/lower_composites.hpp"
#include "trace/transforms/regions.hpp"
#include "trace/transforms/transforms.hpp"
#include "traced_programs.hpp"

namespace {

using namespace hilo;
using namespace hilo::transforms;

Terms with_zeros(const ir::Values& values, const ir::Types& types) {
  Terms terms;
  for (std::size_t i = 0; i < values.size(); ++i) terms.push_back(or_zeros(values[i], types[i]));
  return terms;
}

ir::Function& pushed(const ir::Function& source, std::string_view flags, const Options& options) {
  ir::Types types = source.argument_types();
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == '1') types.push_back(source.body.argument(i)->type());
  }
  return make_function("jvp", types, [&](const Terms& all) {
    ir::Values tangents;
    std::size_t next = flags.size();
    for (const char flag : flags) tangents.push_back(flag == '1' ? all[next++].get() : nullptr);
    const Pushed made = jvp(Scope::module(), Scope::builder(), source.body,
                            values_of(part_of(all, 0, std::ssize(flags))), tangents, options);
    return concatenated(terms_of(made.results), with_zeros(made.tangents, source.result_types()));
  });
}

ir::Function& pulled(const ir::Function& source, std::string_view flags, const Options& options) {
  ir::Types types = source.argument_types();
  for (const ir::Type& type : source.result_types()) types.push_back(type);
  return make_function("vjp", types, [&](const Terms& all) {
    Flags is_active;
    for (const char flag : flags) is_active.push_back(flag == '1');
    const Linearization made = linearize(Scope::module(), Scope::builder(), source.body,
                                         values_of(part_of(all, 0, std::ssize(flags))), is_active, options);
    const ir::Values cotangents =
        pull_back(Scope::module(), Scope::builder(), made, values_of(part_of(all, std::ssize(flags))));
    Terms results = terms_of(made.results);
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if (is_active[i]) results.push_back(or_zeros(cotangents[i], types[i]));
    }
    return results;
  });
}

ir::Function& mapped_over(const ir::Function& source, Index size, std::string_view digits) {
  ir::Types types = source.argument_types();
  BatchAxes axes(digits.size());
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (digits[i] == '_') continue;
    axes[i] = digits[i] - '0';
    Dims dims = dims_of(types[i]);
    dims.insert(dims.begin() + *axes[i], size);
    types[i] = types[i].with_dims(dims);
  }
  return make_function("vmap", types, [&](const Terms& all) {
    return terms_of(vmap(Scope::module(), Scope::builder(), source.body, values_of(all), axes,
                         BatchAxes(source.result_types().size(), 0), size));
  });
}

std::string answer(const std::string& text, std::istream& recipes) {
  ir::Module module = ir::read_text(text.find('{') == std::string::npos ? test::traced_program(text) : text);
  bool uses_lapack = false;
  Options options;
  const Scope scope(module, ir::Builder::at_end(module.globals()));
  ir::Function& source = module.function("main");
  module.rename(source, "source");
  source.visibility = "private";
  std::vector<const ir::Function*> made;
  ir::Types arguments;
  for (std::string recipe; recipes >> recipe;) {
    if (recipe == "lapack" || recipe == "through_exports") {
      (recipe == "lapack" ? uses_lapack : options.through_exports) = true;
      continue;
    }
    const ir::Function* function = &source;
    for (const std::string_view step : split(recipe, ',')) {
      const auto words = split(step, ':');
      if (words[0] == "vmap") {
        function = &mapped_over(*function, parse_integer(words.at(1)).value(), words.at(2));
      } else if (step != "same") {
        function = &(words[0] == "jvp" ? pushed : pulled)(*function, words.at(1), options);
      }
    }
    made.push_back(function);
    for (const ir::Type& type : function->argument_types()) arguments.push_back(type);
  }
  make_function("main", arguments, [&](const Terms& all) {
    Terms results;
    Index next = 0;
    for (const ir::Function* function : made) {
      const Index count = std::ssize(function->body.arguments());
      results = concatenated(results, inlined(function->body, part_of(all, next, count)));
      next += count;
    }
    return results;
  }).visibility = "public";
  if (uses_lapack) passes::lower_composites(module, [] { return true; });
  ir::erase_dead_functions(module);
  ir::verify(module);
  return print(module, {.locations = false});
}

}  // namespace

int main() try {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::streamsize size = 0;
    words >> size;
    std::string text(size, '\0');
    std::cin.read(text.data(), size);
    const char* outcome = "ok";
    try {
      text = answer(text, words);
    } catch (const Error& error) {
      outcome = "error";
      text = error.what();
    }
    std::cout << outcome << ' ' << text.size() << '\n' << text << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
