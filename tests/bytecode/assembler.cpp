#include "bytecode/assembler.hpp"

#include <algorithm>
#include <ranges>

namespace hilo::test {
namespace {

std::string counted_list(const std::vector<std::uint64_t>& numbers) {
  std::string bytes = varints({numbers.size()});
  for (const std::uint64_t number : numbers) bytes += varints({number});
  return bytes;
}

std::string section(char id, const std::string& contents) {
  return id + varints({contents.size()}) + contents;
}

template <class T>
std::uint64_t add(std::vector<T>& table, T item) {
  table.push_back(std::move(item));
  return table.size() - 1;
}

std::uint64_t find_or_add(std::vector<std::string>& table, std::string item) {
  const auto found = std::ranges::find(table, item);
  return found != table.end() ? found - table.begin() : add(table, std::move(item));
}

}  // namespace

std::string varints(std::initializer_list<std::uint64_t> numbers) {
  std::string bytes;
  for (const std::uint64_t number : numbers) {
    int size = 1;
    while (size < 9 && number >> (7 * size) != 0) ++size;
    if (size == 9) bytes += '\0';
    const std::uint64_t bits = size == 9 ? number : (number << 1 | 1) << (size - 1);
    for (int i = 0; i < std::min(size, 8); ++i) bytes += static_cast<char>(bits >> (8 * i));
  }
  return bytes;
}

Assembler::Assembler() : strings_{"builtin", "vhlo", "other"}, attributes_{{builtin, varints({15})}} {}

std::uint64_t Assembler::add_string(std::string_view text) {
  return find_or_add(strings_, std::string(text));
}

std::uint64_t Assembler::add_attribute(Dialect dialect, std::string encoding) {
  return add(attributes_, {dialect, std::move(encoding)});
}

std::uint64_t Assembler::add_type(Dialect dialect, std::string encoding) {
  return add(types_, {dialect, std::move(encoding)});
}

std::uint64_t Assembler::add_text(Dialect dialect, std::string_view text) {
  return add_attribute(dialect, varints({dialect == vhlo ? 14U : 2U, add_string(text)}));
}

std::uint64_t Assembler::add_tensor_type(std::uint64_t element, std::initializer_list<std::int64_t> dims) {
  std::string encoding = varints({20, dims.size()});
  for (const std::int64_t size : dims) encoding += varints({zigzag(size)});
  return add_type(vhlo, encoding + varints({add_type(vhlo, varints({element}))}));
}

std::uint64_t Assembler::add_tensor(std::uint64_t type, std::string_view data) {
  return add_attribute(vhlo, varints({15, type, data.size()}).append(data));
}

std::string Assembler::op(const Op& op) {
  const std::uint64_t name = find_or_add(op_names_, varints({op.dialect, 1, add_string(op.name) << 1 | 1}));
  const int parts = 0x06 | (op.region.empty() ? 0 : 0x10) | (op.properties.empty() ? 0 : 0x40);
  std::string bytes = varints({name}) + static_cast<char>(parts) + varints({op.location});
  if (!op.properties.empty()) bytes += varints({add(properties_, counted_list(op.properties).substr(1))});
  bytes += counted_list(op.result_types) + counted_list(op.operands);
  if (op.region.empty()) return bytes;
  return bytes + (op.is_isolated ? varints({3}) + section(4, op.region) : varints({2}) + op.region);
}

std::string Assembler::region(const std::vector<std::uint64_t>& argument_types, std::uint64_t value_count,
                              const std::vector<std::string>& ops) {
  std::string bytes = varints({1, value_count, ops.size() << 1 | (argument_types.empty() ? 0 : 1)});
  if (!argument_types.empty()) {
    bytes += varints({argument_types.size()});
    for (const std::uint64_t type : argument_types) bytes += varints({type << 1});
    bytes += '\0';
  }
  for (const std::string& encoded : ops) bytes += encoded;
  return bytes;
}

SharedBytes Assembler::file(std::uint64_t type, const std::string& body) {
  const std::uint64_t none = add_attribute(vhlo, varints({1, 0}));
  const std::uint64_t signature =
      add_attribute(vhlo, varints({17, add_type(vhlo, varints({8, 1, type, 1, type}))}));
  const std::string main =
      op({.name = "func_v1",
          .properties = {none, signature, none, add_text(vhlo, function_name), add_text(vhlo, visibility)},
          .region = body,
          .is_isolated = true});
  const std::string module =
      op({.dialect = builtin, .name = "module", .region = region({}, 0, {main}), .is_isolated = true});

  std::string strings = varints({strings_.size()});
  for (const std::string& text : std::views::reverse(strings_)) strings += varints({text.size() + 1});
  for (const std::string& text : strings_) strings += text + '\0';
  std::string dialects = varints({3, builtin << 1, vhlo << 1, other << 1, op_names_.size()});
  for (const std::string& name : op_names_) dialects += name;
  std::string sizes = varints({attributes_.size(), types_.size()});
  std::string entries;
  for (const auto* table : {&attributes_, &types_}) {
    for (const Entry& entry : *table) {
      sizes += varints({entry.dialect, 1, entry.encoding.size() << 1 | 1});
      entries += entry.encoding;
    }
  }
  std::string properties = varints({properties_.size()});
  for (const std::string& list : properties_) properties += varints({list.size()}) + list;
  return SharedBytes("ML\xefR" + varints({format}) + producer + '\0' + section(1, dialects) +
                     section(3, sizes) + section(2, entries) + section(4, varints({2}) + module) +
                     section(0, strings) + section(8, properties));
}

}  // namespace hilo::test
