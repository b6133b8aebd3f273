// The reader of jax.export files. What it accepts must keep the promises of jax_export.hpp.
#include "formats/jax_export.hpp"

#include <algorithm>
#include <hilo/error.hpp>
#include <stdexcept>

#include "fuzz/target.hpp"

namespace hilo::fuzz {
namespace {

std::size_t count_leaves(const Tree& tree) {
  std::size_t count = tree.kind == Tree::Kind::leaf ? 1 : 0;
  for (const Tree& child : tree.children) count += count_leaves(child);
  return count;
}

bool is_sound(const JaxExport& exported, const SharedBytes& file) {
  const auto& kept = exported.kept_arguments;
  return exported.module.span().data() >= file.span().data() &&
         exported.module.span().data() + exported.module.size() <= file.span().data() + file.size() &&
         !exported.platforms.empty() && count_leaves(exported.argument_tree) == exported.arguments.size() &&
         count_leaves(exported.result_tree) == exported.results.size() && std::ranges::is_sorted(kept) &&
         (kept.empty() || kept.back() < exported.arguments.size()) &&
         (!exported.vjp || is_sound(*exported.vjp, file));
}

}  // namespace

bool run(std::string_view input) {
  // With no spare byte after it, so that a sanitizer sees any read past the end.
  const auto copy = std::make_shared<std::vector<std::byte>>(as_bytes(input).begin(), as_bytes(input).end());
  const SharedBytes file(*copy, copy);
  const bool is_recognised = looks_like_jax_export(file.span());
  try {
    if (!is_sound(read_jax_export(file), file)) throw std::logic_error("an unsound export was accepted");
    return is_recognised;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt_data && error.code() != ErrorCode::unsupported) throw;
    return false;
  }
}

std::vector<std::string> seeds() { return shared_files("exports", ".jax", 73); }

}  // namespace hilo::fuzz
