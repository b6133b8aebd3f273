// Putting bytecode together by hand, for the files that no writer would produce.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace hilo::test {

std::string varints(std::initializer_list<std::uint64_t> numbers);
/// The varint that holds a signed number.
constexpr std::uint64_t zigzag(std::int64_t value) {
  return static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
}

/// Each `add_` function gives the index of what it added. The first location is the unknown one.
class Assembler {
 public:
  enum Dialect : std::uint8_t { builtin, vhlo, other };

  struct Op {
    Dialect dialect = vhlo;
    std::string name;
    std::vector<std::uint64_t> operands = {};
    std::vector<std::uint64_t> result_types = {};
    std::vector<std::uint64_t> properties = {};
    std::string region = {};
    bool is_isolated = false;
    std::uint64_t location = 0;
  };

  Assembler();

  std::uint64_t add_string(std::string_view text);
  std::uint64_t add_attribute(Dialect dialect, std::string encoding);
  std::uint64_t add_type(Dialect dialect, std::string encoding);
  std::uint64_t add_text(Dialect dialect, std::string_view text);
  /// `element` is VHLO's code for the type.
  std::uint64_t add_tensor_type(std::uint64_t element, std::initializer_list<std::int64_t> dims);
  std::uint64_t add_tensor(std::uint64_t type, std::string_view data);
  std::uint64_t next_attribute() const { return attributes_.size(); }

  std::string op(const Op& op);
  /// `value_count` counts the arguments and the results of the ops.
  static std::string region(const std::vector<std::uint64_t>& argument_types, std::uint64_t value_count,
                            const std::vector<std::string>& ops);
  /// A whole file, whose one function has this body and declares that it takes and gives one value of `type`.
  SharedBytes file(std::uint64_t type, const std::string& body);

  std::string producer = "StableHLO_v1.22.0";
  std::uint64_t format = 6;
  std::string function_name = "main";
  std::string visibility;

 private:
  struct Entry {
    Dialect dialect;
    std::string encoding;
  };

  std::vector<std::string> strings_;
  std::vector<std::string> op_names_;
  std::vector<Entry> attributes_;
  std::vector<Entry> types_;
  std::vector<std::string> properties_;
};

}  // namespace hilo::test
