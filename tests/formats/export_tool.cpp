// Prints what the reader finds in a jax.export file as JSON, for comparison with JAX: export_tool FILE
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "formats/jax_export.hpp"

namespace {

using Json = nlohmann::json;

Json json_of(const std::vector<hilo::JaxLeaf>& leaves) {
  Json list = Json::array();
  for (const auto& leaf : leaves)
    list.push_back({leaf.path, to_string(leaf.type), leaf.random_key, leaf.is_float0});
  return list;
}

Json json_of(const hilo::Tree& tree) {
  Json children = Json::array();
  for (const auto& child : tree.children) children.push_back(json_of(child));
  return {static_cast<int>(tree.kind), tree.custom_name, children};
}

Json json_of(const hilo::JaxExport& exported, const hilo::SharedBytes& file) {
  const auto module_start = exported.module.span().data() - file.span().data();
  const auto& disabled = exported.disabled_checks;
  return {{"name", exported.name},
          {"jax_version", exported.jax_version},
          {"calling_convention", exported.calling_convention},
          {"platforms", exported.platforms},
          {"device_count", exported.device_count},
          {"uses_global_constants", exported.uses_global_constants},
          {"module", {module_start, exported.module.size()}},
          {"arguments", json_of(exported.arguments)},
          {"results", json_of(exported.results)},
          {"kept_arguments", exported.kept_arguments},
          {"argument_tree", json_of(exported.argument_tree)},
          {"result_tree", json_of(exported.result_tree)},
          {"ordered_effects", exported.ordered_effects},
          {"unordered_effects", exported.unordered_effects},
          {"disabled_checks", {disabled.platform, disabled.shape_assertions, disabled.custom_calls}},
          {"vjp", exported.vjp ? json_of(*exported.vjp, file) : Json()}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const hilo::SharedBytes file = hilo::read_file(argv[1]);
  if (!hilo::looks_like_jax_export(file.span())) return 3;
  std::cout << json_of(hilo::read_jax_export(file), file) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
