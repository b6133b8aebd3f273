#include "array_source.hpp"

#include <algorithm>
#include <hilo/error.hpp>

#include "command.hpp"
#include "console.hpp"

namespace hilo::cli {
namespace {

namespace fs = std::filesystem;

// Where no such file exists, this decides which mistake the user hears about.
bool is_literal(const std::string& text) {
  if (std::error_code ignored; text.starts_with('@') || fs::exists(text, ignored)) return false;
  const std::string head = text.substr(0, text.find('='));
  const fs::path extension = fs::path(text).extension();
  if (head.find('/') != std::string::npos || extension == ".npy" || extension == ".npz" ||
      extension == ".safetensors") {
    return false;
  }
  return head != text || text.empty() || text.find_first_of("0123456789-[") == 0 || parse_dtype(text);
}

Tensor parse_literal(const std::string& text, std::optional<DType> wanted) {
  try {
    return Tensor::parse(text, wanted);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    throw UsageError(error.what());
  }
}

std::optional<Type> stated_type(std::string_view literal) {
  try {
    const Type type = Type::parse(literal.substr(0, literal.find('=')));
    return type.is_static() ? std::optional(type) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Checks all that does not depend on the program, and returns the type as written.
Type checked_literal(const std::string& text) {
  const std::optional<Type> type = stated_type(text);
  constexpr std::size_t large = std::size_t{1} << 20;
  const bool fills_large_array =
      type && type->byte_size() > large && text.find_first_of(", ") == std::string::npos;
  if (fills_large_array) return *type;
  try {
    return parse_literal(text, std::nullopt).type();
  } catch (const UsageError& as_written) {
    if (!type) throw;
    try {  // The values of an iN may be meant for an unsigned argument.
      parse_literal(text, parse_dtype(concat('u', to_string(type->dtype()))));
    } catch (const UsageError&) {
      throw UsageError(as_written.what());
    }
    return *type;
  }
}

// A symbolic dimension takes any size here. The call checks that the sizes agree.
bool fits_shape(const Type& type, const Type& wanted) {
  return std::ranges::equal(type.dims(), wanted.dims(), [](std::int64_t size, std::int64_t wanted_size) {
    return size == wanted_size || wanted_size == Type::dynamic;
  });
}

}  // namespace

const char* const array_help =
    "An ARRAY is a .npy file, or a literal such as 2x2xf32=1,2,3,4 or i32=7. One value fills the array.\n"
    "Nothing is cast.\n\n";

ArraySource::ArraySource(const std::string& argument)
    : text_(argument.substr(argument.starts_with('@') ? 1 : 0)) {
  if (is_literal(argument)) {
    literal_type_ = checked_literal(text_);
    return;
  }
  const ArrayFile file = ArrayFile::open(text_);
  file.only_name();
  if (!fs::is_regular_file(text_)) piped_ = file;
}

std::variant<Tensor, Type> ArraySource::load_as(const Type& wanted) const {
  if (literal_type_) {
    if (!fits_shape(*literal_type_, wanted) ||
        bit_width(literal_type_->dtype()) != bit_width(wanted.dtype())) {
      return *literal_type_;
    }
    Tensor tensor = parse_literal(text_, wanted.dtype());
    if (tensor.type().dtype() != wanted.dtype()) return tensor.type();
    return tensor;
  }
  const ArrayFile file = piped_ ? *piped_ : ArrayFile::open(text_);
  Type type = file.type(file.only_name(), wanted.dtype());
  if (type.dtype() != wanted.dtype() || !fits_shape(type, wanted)) return type;
  return file.read(file.only_name(), wanted.dtype());
}

std::optional<std::string> ArraySource::mismatch_with(const Tensor& result, Tolerance tolerance) const {
  const Progress progress("comparing with " + description());
  const auto loaded = load_as(result.type());
  if (const Type* other = std::get_if<Type>(&loaded))
    return concat("got ", result.type(), ", expected ", *other);
  return describe_mismatch(result, std::get<Tensor>(loaded), tolerance);
}

std::string ArraySource::description() const { return in_quotes(text_); }

}  // namespace hilo::cli
