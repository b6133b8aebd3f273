// How each dialect encodes its attributes and types. An entry starts with a code, which has been read.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/bytecode/decoder.hpp"

namespace hilo::ir::bytecode {

Attribute builtin_attribute(Fields& fields, std::uint64_t code);
Type builtin_type(Fields& fields, std::uint64_t code);
Location builtin_location(Fields& fields, std::uint64_t code);

/// VHLO's attributes and types decode as those that they stand for.
Attribute vhlo_attribute(Fields& fields, std::uint64_t code);
Type vhlo_type(Fields& fields, std::uint64_t code);

Attribute stablehlo_attribute(Fields& fields, std::uint64_t code);
Type stablehlo_type(Fields& fields, std::uint64_t code);
Attribute chlo_attribute(Fields& fields, std::uint64_t code);
Type quant_type(Fields& fields, std::uint64_t code);

Attribute shardy_attribute(Fields& fields, std::uint64_t code);

// Encodings that VHLO takes over from the builtin dialect.

Attribute read_dictionary(Fields& fields);
Attribute read_integer(Fields& fields);
Attribute read_float(Fields& fields);
Attribute read_dense(Fields& fields);
Type read_complex_type(Fields& fields);
Type read_tensor_type(Fields& fields, const Attribute& encoding = {});
/// A `memref` with the usual layout.
Type read_buffer_type(Fields& fields);
Type read_unranked_tensor_type(Fields& fields);

inline Type scalar_type(std::string_view spelling) { return Type::scalar(ElementType::named(spelling)); }

/// The fields of one of StableHLO's records of integers, in the order of their encoding. A name that ends in
/// "[]" is that of an array. There are none for any other record.
std::vector<std::string_view> integer_record_fields(std::string_view record);

}  // namespace hilo::ir::bytecode
