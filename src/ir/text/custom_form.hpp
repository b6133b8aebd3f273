// The pieces of which the custom forms of ops are made.
#pragma once

#include <string_view>

#include "ir/text/op_reader.hpp"

namespace hilo::ir::text {

/// Reads into the parts of one op.
class CustomForm {
 public:
  CustomForm(OpReader& op_reader, OpParts& op_parts)
      : reader(op_reader), source(op_reader.source), parts(op_parts) {}

  void operand() { parts.operands.push_back(reader.read_operand()); }
  /// Any number, with commas between.
  void operands();
  void operands_in_parentheses();
  /// Operands and `keyword = value`, in any order, with commas between or not.
  void operands_and_keywords();
  /// Reads an attribute as a custom form spells it, which follows from its entry in the op table.
  void attribute(std::string_view name);
  /// `{...}`, if that is next.
  void attributes();
  /// `attributes {...}`, if that is next.
  void attributes_after_keyword();
  /// The attributes, a colon, and the types in any of the usual spellings.
  void attributes_and_types();
  /// For the forms that do not spell them out.
  void imply_operand_types() { parts.operand_types = types_of(parts.operands); }

  OpReader& reader;
  Source& source;
  OpParts& parts;

 private:
  void keyword();
  void short_types(Types types);
};

/// Each reads the ops of its dialects that have a form of their own, and otherwise gives false.
bool read_stablehlo_form(CustomForm& form);
bool read_dialect_form(CustomForm& form);

}  // namespace hilo::ir::text
