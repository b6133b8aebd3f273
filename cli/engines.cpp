#include <hilo/engines.hpp>
#include <memory>

#include "command.hpp"
#include "console.hpp"

namespace hilo::cli {
namespace {

Status list() {
  std::vector<std::vector<std::string>> rows{{"NAME", "URI", "LIBRARY"}};
  for (const EngineInfo& engine : list_engines()) {
    const std::string cure = engine.package.empty() ? "" : " (hilo engines install " + engine.name + ")";
    rows.push_back(
        {engine.name, engine.uri, engine.library ? engine.library->string() : "not installed" + cure});
  }
  std::string text = table(rows) + "\nSearched, in order:\n";
  for (const auto& folder : engine_search_path()) text += "  " + printable(folder.native()) + '\n';
  print(text);
  return Status::done;
}

Status install(const std::string& name) {
  const std::filesystem::path library = [&] {
    const Progress progress("installing " + printable(name));
    return install_engine(name);
  }();
  print(concat(name, " is installed at ", printable(library.native()), '\n'));
  return Status::done;
}

}  // namespace

Command engines_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "engines",
          .summary = "List or install engines",
          .examples = "Examples:\n  hilo engines list\n  hilo engines install xla-cpu",
          .subcommands = {{.name = "list",
                           .summary = "Show each engine, and where it was found",
                           .examples = "Example:\n  HILO_ENGINES_DIR=/opt/engines hilo engines list",
                           .action = list},
                          {.name = "install",
                           .summary = "Download an engine with pip into the user's data folder",
                           .examples = "Example:\n  hilo engines install xla-cpu",
                           .flags = {{"NAME", name.get(), "", "A name from 'hilo engines list'", true}},
                           .action = [name] { return install(*name); }}}};
}

}  // namespace hilo::cli
