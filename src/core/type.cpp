#include <algorithm>
#include <hilo/type.hpp>
#include <ostream>

#include "core/fail.hpp"

namespace hilo {
namespace {

// Leaves room to multiply a count by any element's width in bits.
constexpr std::size_t max_elements = std::size_t{1} << 55;

// Empty arrays are bounded too, since engines multiply the other dimensions to get strides.
std::size_t checked_element_count(const Dims& dims) {
  std::size_t count = 1;
  for (const std::int64_t size : dims) {
    if (size <= 0) continue;
    if (static_cast<std::size_t>(size) > max_elements / count) {
      fail(ErrorCode::invalid_argument, "an array of {} elements is too large", joined(dims, "x"));
    }
    count *= static_cast<std::size_t>(size);
  }
  return std::ranges::find(dims, 0) == dims.end() ? count : 0;
}

// The length of the dimension that starts `text`, or 0 if the element type starts there.
std::size_t dimension_length(std::string_view text) {
  if (text.starts_with('?')) return 1;
  if (!text.starts_with('(')) return std::min(text.find_first_not_of("0123456789"), text.size());
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
    if (depth == 0) return i + 1;
  }
  return 0;
}

}  // namespace

Type::Type(DType dtype, Dims dims) : Type(dtype, std::move(dims), {}) {}

Type::Type(DType dtype, Dims dims, std::vector<std::string> names) {
  const bool holds_data = kind_of(dtype) != DTypeKind::token;
  if (!holds_data && !dims.empty()) fail(ErrorCode::invalid_argument, "a token has no dimensions");
  if (dims.size() > max_rank) {
    fail(ErrorCode::invalid_argument, "rank {} is past the limit of {}", dims.size(), max_rank);
  }
  const bool is_static = names.empty();
  if (is_static && std::ranges::any_of(dims, [](std::int64_t size) { return size < 0; })) {
    fail(ErrorCode::invalid_argument, "dimensions cannot be negative, but these are [{}]", joined(dims));
  }
  const std::size_t count = holds_data ? checked_element_count(dims) : 0;
  shape_ = std::make_shared<Shape>(Shape{dtype, is_static, count, std::move(dims), std::move(names)});
}

Type Type::symbolic(DType dtype, const std::vector<std::string>& dims) {
  Dims sizes;
  std::vector<std::string> names;
  for (const std::string& dim : dims) {
    const auto size = parse_integer(dim);
    const bool is_name = dim.find_first_not_of("-0123456789") != std::string::npos;
    if (!is_name && size.value_or(-1) < 0) {
      fail(ErrorCode::invalid_argument, "{} is not a dimension", in_quotes(dim));
    }
    sizes.push_back(size.value_or(dynamic));
    names.push_back(is_name && dim != "?" ? dim : "");
  }
  if (std::ranges::find(sizes, dynamic) == sizes.end()) names.clear();
  return {dtype, std::move(sizes), std::move(names)};
}

Type Type::parse(std::string_view text) {
  std::string_view rest = trimmed(text);
  std::vector<std::string> dims;
  for (auto length = dimension_length(rest); length > 0 && rest.substr(length).starts_with('x');
       length = dimension_length(rest)) {
    dims.emplace_back(rest.starts_with('(') ? rest.substr(1, length - 2) : rest.substr(0, length));
    rest.remove_prefix(length + 1);
  }
  const auto dtype = parse_dtype(rest);
  if (!dtype) {
    fail(ErrorCode::invalid_argument, "{} is not a type; write one like 2x3xf32, 4xui8 or i1",
         in_quotes(text));
  }
  return symbolic(*dtype, dims);
}

std::string_view Type::dim_name(std::size_t axis) const {
  if (axis >= rank()) fail(ErrorCode::invalid_argument, "{} has no axis {}", *this, axis);
  return is_static() ? std::string_view() : shape_->names[axis];
}

std::size_t Type::element_count() const {
  if (!is_static()) fail(ErrorCode::invalid_argument, "{} has no fixed size", *this);
  return shape_->element_count;
}

std::size_t Type::byte_size() const { return element_count() * byte_width(dtype()); }

std::string to_string(const Type& type) {
  std::string text;
  for (std::size_t axis = 0; axis < type.rank(); ++axis) {
    const std::int64_t size = type.dims()[axis];
    const std::string_view name = type.dim_name(axis);
    text += size != Type::dynamic ? std::to_string(size) : name.empty() ? "?" : formatted("({})", name);
    text += 'x';
  }
  return text.append(to_string(type.dtype()));
}

std::ostream& operator<<(std::ostream& out, const Type& type) { return out << to_string(type); }

}  // namespace hilo
