// Turning the entries of a file into attributes, types and locations: each once, when first asked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/attribute.hpp"
#include "ir/bytecode/budget.hpp"
#include "ir/bytecode/container.hpp"
#include "ir/location.hpp"

namespace hilo::ir::bytecode {

/// A value with its weight: the bytes that it would take if each part that it refers to stood in place.
template <class T>
struct Weighed {
  T value;
  std::uint64_t weight;
};

/// Two records that MLIR stores as attributes, and that the IR has only as parts of a type or another record.
inline constexpr std::string_view bounds_part = "stablehlo.bounds";
inline constexpr std::string_view sub_axis_part = "sub_axis_info";

struct FunctionType {
  Types arguments;
  Types results;
};

class Decoder {
 public:
  Decoder(const Container& container, Budget& budget);

  const Weighed<Attribute>& attribute(std::uint64_t index);
  const Weighed<Type>& type(std::uint64_t index);
  Location location(std::uint64_t index);

  /// The IR has no function type, so one decodes as an opaque type. This gives its parts, or null.
  const FunctionType* function_type(const Type& type);

 private:
  friend class Fields;

  template <class T>
  struct Slot {
    std::optional<T> decoded;
    bool is_open = false;
  };

  template <class T, class Decode>
  const T& decode_once(Slot<T>& slot, const Entry& entry, std::size_t& depth, Decode decode);
  void check_nesting() const;
  const Weighed<Attribute>& attribute_or_part(std::uint64_t index);

  const Container& container_;
  Budget& budget_;
  std::vector<Slot<Weighed<Attribute>>> attributes_;
  std::vector<Slot<Weighed<Type>>> types_;
  std::vector<Slot<Location>> locations_;
  std::unordered_map<std::string, FunctionType> function_types_;
  std::size_t depth_ = 0;
  std::size_t location_depth_ = 0;
};

/// The fields of one entry, in order. Mind that C++ evaluates a call's arguments in any order, but a braced
/// list's from left to right.
class Fields : public Cursor {
 public:
  Fields(Decoder& decoder, const Entry& entry);

  Attribute attribute() { return include(decoder_.attribute(varint())); }
  /// An attribute, or a part.
  Attribute part(std::uint64_t index) { return include(decoder_.attribute_or_part(index)); }
  /// The absent attribute if the entry has none.
  Attribute optional_attribute();
  Type type() { return include(decoder_.type(varint())); }
  /// A type that stands for the elements of another.
  ElementType element();
  Location location() { return decoder_.location(varint()); }
  std::string string();
  /// A copy of a string attribute.
  std::string string_attribute();
  bool boolean();
  /// The bits of an integer or a float.
  std::uint64_t bits_of(const ElementType& type);
  double real();
  const Resource& resource() { return item_at(container().resources, varint(), "resource"); }

  template <class Read>
  auto list(Read read) {
    std::vector<decltype(read())> items;
    const std::size_t size = count();
    items.reserve(size);
    while (items.size() < size) items.push_back(read());
    return items;
  }
  std::vector<Attribute> attributes();
  Types types();
  Dims integers();

  /// Call this before writing what has been read as text, which does not share parts.
  void pay_for_text() { decoder_.budget_.spend(weight_); }
  std::uint64_t weight() const noexcept { return weight_; }
  Budget& budget() const noexcept { return decoder_.budget_; }
  const Container& container() const noexcept { return decoder_.container_; }
  /// Reads the argument types and the result types.
  Type function_type();
  /// Throws `unsupported` for an encoding that this reader lacks. `kind` is "attribute" or "type".
  [[noreturn]] void unknown(std::string_view kind, std::uint64_t code) const;

 private:
  void add_weight(std::uint64_t weight);
  template <class T>
  const T& include(const Weighed<T>& part) {
    add_weight(part.weight);
    return part.value;
  }

  Decoder& decoder_;
  std::string_view dialect_;
  std::uint64_t weight_;
};

}  // namespace hilo::ir::bytecode
