#include "ir/location.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "ir/limits.hpp"

namespace hilo::ir {

struct Location::Node {
  LocationKind kind;
  std::string text;
  std::vector<Location> children = {};
  TextPosition start = {};
  TextPosition end = {};
  std::size_t depth = 1;
};

Location::Location(Node&& node) {
  for (Location& child : node.children) {
    if (child && child.node_->depth >= limits::location_depth) child = {};
    if (child) node.depth = std::max(node.depth, child.node_->depth + 1);
  }
  node_ = std::make_shared<const Node>(std::move(node));
}

Location Location::file(std::string path, TextPosition start, TextPosition end) {
  return Location(Node{LocationKind::file, std::move(path), {}, start, end});
}

Location Location::named(std::string name, Location child) {
  return Location(Node{LocationKind::name, std::move(name), {std::move(child)}});
}

Location Location::call_site(Location callee, Location caller) {
  return Location(Node{LocationKind::call_site, {}, {std::move(callee), std::move(caller)}});
}

Location Location::fused(std::vector<Location> parts, std::string metadata) {
  return Location(Node{LocationKind::fused, std::move(metadata), std::move(parts)});
}

LocationKind Location::kind() const noexcept { return node_ ? node_->kind : LocationKind::unknown; }
std::string_view Location::text() const noexcept { return node_ ? node_->text : std::string_view(); }
TextPosition Location::start() const noexcept { return node_ ? node_->start : TextPosition{}; }
TextPosition Location::end() const noexcept { return node_ ? node_->end : TextPosition{}; }

std::span<const Location> Location::children() const noexcept {
  return node_ ? node_->children : std::span<const Location>();
}

std::string to_string(const Location& location) {
  std::string name;
  const Location* inner = &location;
  for (; !inner->children().empty(); inner = inner->children().data()) {
    if (name.empty() && !inner->name().empty()) name = in_quotes(inner->name());
  }
  if (inner->kind() != LocationKind::file) return name.empty() ? "an unknown place" : name;
  // The end of a long path says most.
  constexpr std::size_t longest_path = 120;
  std::string path(inner->text().substr(inner->text().size() - std::min(inner->text().size(), longest_path)));
  std::ranges::replace_if(path, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return formatted("{}{}{}:{}:{}", name, name.empty() ? "" : " at ", path, inner->start().line,
                   inner->start().column);
}

}  // namespace hilo::ir
