// Trees: arrays nested in std::vector, std::array, std::tuple, std::pair, std::optional, std::map with string
// keys, and structs that list their fields. Whatever else stands in one is a leaf.
#pragma once

#include <array>
#include <cstddef>
#include <hilo/api.hpp>
#include <hilo/signature.hpp>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/// Makes an aggregate a tree. List all its fields, in order. To hold Buffers outside a trace and Values
/// inside, make it a template:
///
///     template <class T> struct Layer { T w, b; HILO_FIELDS(w, b) };
#define HILO_FIELDS(...)                                     \
  auto hilo_fields() const { return std::tie(__VA_ARGS__); } \
  static constexpr const char* hilo_field_names() { return #__VA_ARGS__; }

namespace hilo {
namespace detail {

template <class T>
concept HasFields = requires { T::hilo_field_names(); };

enum class NodeKind { leaf, vector, array, map, optional, tuple, fields };

/// `Like` is the node over other leaves.
template <class T>
struct Node {
  static constexpr NodeKind kind = NodeKind::leaf;
  template <class Leaf>
  using Like = Leaf;
};

}  // namespace detail

/// The tree `T` with `Leaf` in place of each leaf: `TreeOf<std::vector<Buffer>, Value>` is `Values`.
template <class T, class Leaf>
using TreeOf = typename detail::Node<std::remove_cvref_t<T>>::template Like<Leaf>;

namespace detail {

template <class T>
struct Node<std::vector<T>> {
  static constexpr NodeKind kind = NodeKind::vector;
  template <class Leaf>
  using Like = std::vector<TreeOf<T, Leaf>>;
};
template <class T, std::size_t Count>
struct Node<std::array<T, Count>> {
  static constexpr NodeKind kind = NodeKind::array;
  template <class Leaf>
  using Like = std::array<TreeOf<T, Leaf>, Count>;
};
template <class T, class Order>
struct Node<std::map<std::string, T, Order>> {
  static constexpr NodeKind kind = NodeKind::map;
  template <class Leaf>
  using Like = std::map<std::string, TreeOf<T, Leaf>, Order>;
};
template <class T>
struct Node<std::optional<T>> {
  static constexpr NodeKind kind = NodeKind::optional;
  template <class Leaf>
  using Like = std::optional<TreeOf<T, Leaf>>;
};
template <class... T>
struct Node<std::tuple<T...>> {
  static constexpr NodeKind kind = NodeKind::tuple;
  template <class Leaf>
  using Like = std::tuple<TreeOf<T, Leaf>...>;
};
template <class A, class B>
struct Node<std::pair<A, B>> {
  static constexpr NodeKind kind = NodeKind::tuple;
  template <class Leaf>
  using Like = std::pair<TreeOf<A, Leaf>, TreeOf<B, Leaf>>;
};
template <HasFields T>
struct Node<T> {
  static constexpr NodeKind kind = NodeKind::fields;
  template <class Leaf>
  using Like = T;
};
template <template <class...> class Struct, class... T>
  requires HasFields<Struct<T...>>
struct Node<Struct<T...>> {
  static constexpr NodeKind kind = NodeKind::fields;
  template <class Leaf>
  using Like = Struct<TreeOf<T, Leaf>...>;
};

template <class T>
inline constexpr bool is_leaf = Node<T>::kind == NodeKind::leaf;

struct AnyField {
  template <class T>
  operator T() const;
};

/// Throws unless the addresses ascend.
HILO_API void require_declared_order(const char* names, std::initializer_list<const void*> fields);
HILO_API void name_fields(Tree& node, const char* names);
HILO_API void require_leaf_count(std::size_t wanted, std::size_t given);
/// Throws, saying where the two differ. `what` names them in the plural.
HILO_API void require_same_structure(const Tree& first, const Tree& second, std::string_view what);

/// Calls `use` with all the children of a node that has a fixed number of them.
template <class T, class Use>
decltype(auto) with_children(const T& node, Use&& use) {
  if constexpr (HasFields<T>) {
    return std::apply(
        [&](const auto&... fields) -> decltype(auto) {
          static_assert(!requires { T{fields..., AnyField{}}; }, "HILO_FIELDS must list every field");
          require_declared_order(T::hilo_field_names(), {&fields...});
          return use(fields...);
        },
        node.hilo_fields());
  } else {
    return std::apply(use, node);
  }
}

template <class T, class Visit>
void for_each_child(const T& node, Visit&& visit) {
  constexpr NodeKind kind = Node<T>::kind;
  if constexpr (kind == NodeKind::vector || kind == NodeKind::array) {
    for (const auto& child : node) visit(child);
  } else if constexpr (kind == NodeKind::map) {
    for (const auto& entry : node) visit(entry.second);
  } else if constexpr (kind == NodeKind::optional) {
    if (node) visit(*node);
  } else {
    with_children(node, [&](const auto&... children) { (visit(children), ...); });
  }
}

template <class T, class Visit>
void for_each_leaf(const T& tree, Visit& visit) {
  if constexpr (is_leaf<T>) {
    visit(tree);
  } else {
    for_each_child(tree, [&](const auto& child) { detail::for_each_leaf(child, visit); });
  }
}

/// `make` is called for each leaf, in order.
template <class Leaf, class T, class Make>
TreeOf<T, Leaf> map_leaves(const T& tree, Make& make) {
  constexpr NodeKind kind = Node<T>::kind;
  if constexpr (kind == NodeKind::leaf) {
    return make(tree);
  } else if constexpr (kind == NodeKind::vector) {
    TreeOf<T, Leaf> mapped;
    mapped.reserve(tree.size());
    for (const auto& child : tree) mapped.push_back(detail::map_leaves<Leaf>(child, make));
    return mapped;
  } else if constexpr (kind == NodeKind::map) {
    TreeOf<T, Leaf> mapped;
    for (const auto& [key, child] : tree) mapped.emplace(key, detail::map_leaves<Leaf>(child, make));
    return mapped;
  } else if constexpr (kind == NodeKind::optional) {
    return tree ? TreeOf<T, Leaf>(detail::map_leaves<Leaf>(*tree, make)) : std::nullopt;
  } else {
    return with_children(tree, [&](const auto&... children) {
      return TreeOf<T, Leaf>{detail::map_leaves<Leaf>(children, make)...};
    });
  }
}

/// Only its type is used: that of the first leaf.
template <class T>
auto first_leaf() {
  constexpr NodeKind kind = Node<T>::kind;
  if constexpr (kind == NodeKind::leaf) {
    return std::type_identity<T>();
  } else if constexpr (kind == NodeKind::map) {
    return first_leaf<typename T::mapped_type>();
  } else if constexpr (kind == NodeKind::tuple) {
    return first_leaf<std::remove_cvref_t<std::tuple_element_t<0, T>>>();
  } else if constexpr (kind == NodeKind::fields) {
    return first_leaf<decltype(std::declval<const T&>().hilo_fields())>();
  } else {
    return first_leaf<typename T::value_type>();
  }
}

template <class T>
using LeafOf = typename decltype(first_leaf<T>())::type;

}  // namespace detail

/// How a tree is nested. A struct is a tuple whose children have their fields' names.
template <class T>
Tree structure_of(const T& tree) {
  using enum detail::NodeKind;
  constexpr detail::NodeKind kind = detail::Node<T>::kind;
  if constexpr (kind == leaf) {
    return {};
  } else if constexpr (kind == optional) {
    return tree ? hilo::structure_of(*tree) : Tree{Tree::Kind::none};
  } else if constexpr (kind == map) {
    Tree node{Tree::Kind::dict};
    for (const auto& [key, child] : tree) node.children.emplace_back(hilo::structure_of(child)).key = key;
    return node;
  } else {
    Tree node{kind == vector || kind == array ? Tree::Kind::list : Tree::Kind::tuple};
    detail::for_each_child(tree, [&](const auto& child) {
      node.children.push_back(hilo::structure_of(child));
      node.children.back().key = std::to_string(node.children.size() - 1);
    });
    if constexpr (kind == fields) detail::name_fields(node, T::hilo_field_names());
    return node;
  }
}

/// The leaves, depth first: the order in which a traced Program takes and returns them.
template <class T>
std::vector<detail::LeafOf<T>> leaves_of(const T& tree) {
  std::vector<detail::LeafOf<T>> leaves;
  auto add = [&](const auto& leaf) { leaves.push_back(leaf); };
  detail::for_each_leaf(tree, add);
  return leaves;
}

/// A tree nested as `like` is, over `leaves`. Throws unless there is one for each leaf of `like`.
template <class T, class Leaf>
TreeOf<T, Leaf> with_leaves(const T& like, const std::vector<Leaf>& leaves) {
  std::size_t count = 0;
  auto tally = [&](const auto&) { ++count; };
  detail::for_each_leaf(like, tally);
  detail::require_leaf_count(count, leaves.size());
  auto next = [at = leaves.begin()](const auto&) mutable { return *at++; };
  return detail::map_leaves<Leaf>(like, next);
}

/// The tree of `function(leaf, corresponding leaves of the others...)`. Throws unless all are nested alike.
template <class Function, class T, class... Others>
auto tree_map(Function&& function, const T& tree, const Others&... others) {
  using Leaf = std::decay_t<
      std::invoke_result_t<Function&, const detail::LeafOf<T>&, const detail::LeafOf<Others>&...>>;
  (detail::require_same_structure(structure_of(tree), structure_of(others), "the trees of tree_map"), ...);
  auto apply = [&function, position = std::size_t{0},
                ... beside = leaves_of(others)](const auto& leaf) mutable -> Leaf {
    ++position;
    return function(leaf, beside[position - 1]...);
  };
  return detail::map_leaves<Leaf>(tree, apply);
}

}  // namespace hilo
