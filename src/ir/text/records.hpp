// The records whose text is a list of `field = value`, for the reader and the printer alike.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hilo::ir::text {

struct RecordField {
  enum Kind : std::uint8_t {
    integer,   ///< Bare, and 0 when absent.
    integers,  ///< In square brackets, and left out when empty.
    path,      ///< In square brackets, even when empty.
    real,      ///< Bare, and left out when absent.
    attribute,
  };
  std::string_view name;
  Kind kind;
};

struct RecordForm {
  std::string_view name;
  std::vector<RecordField> fields;  ///< In the order that MLIR insists on.
};

/// Null for a record with a syntax of its own, and for an unknown name.
const RecordForm* find_record_form(std::string_view name);

/// One of the three parts of `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
struct ConvolutionPart {
  std::string_view prefix;
  char first_letter, second_letter;
  std::string_view first_field, second_field, spatial_field;
};

inline constexpr ConvolutionPart convolution_parts[] = {
    {"", 'b', 'f', "input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"},
    {"x", 'i', 'o', "kernel_input_feature_dimension", "kernel_output_feature_dimension",
     "kernel_spatial_dimensions"},
    {"->", 'b', 'f', "output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"},
};

}  // namespace hilo::ir::text
