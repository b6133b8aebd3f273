#include <algorithm>
#include <cmath>
#include <hilo/tensor.hpp>
#include <ostream>

#include "core/elements.hpp"
#include "core/float_codec.hpp"
#include "core/text.hpp"

namespace hilo {
namespace {

constexpr std::size_t most_elements_shown = 1000;

std::string float_text(DType dtype, double value) {
  if (std::isnan(value)) return "nan";
  if (dtype == DType::f32) return formatted("{}", static_cast<float>(value));
  // A small whole number is no longer than its rounded form: 128 and 130 can be the same f8.
  const bool is_small_and_whole = value == std::trunc(value) && std::fabs(value) < 1e5;
  if (dtype != DType::f64 && std::isfinite(value) && !is_small_and_whole) {
    for (int digits = 1; digits <= 5; ++digits) {
      const double rounded = parse_double(formatted("{:.{}g}", value, digits)).value_or(value);
      if (encode_float(dtype, rounded) == encode_float(dtype, value)) return formatted("{}", rounded);
    }
  }
  return formatted("{}", value);
}

class ListPrinter {
 public:
  explicit ListPrinter(const Tensor& tensor) : tensor_(tensor), dims_(tensor.type().dims()) {
    if (tensor.type().element_count() <= most_elements_shown) return;
    edge_ = 3;
    while (edge_ > 1 && shown_count() > most_elements_shown) --edge_;
  }

  std::string print() && {
    append(0, 0);
    return std::move(text_);
  }

 private:
  std::size_t shown_count() const {
    std::size_t count = 1;
    for (const std::int64_t size : dims_) count *= std::min(static_cast<std::size_t>(size), 2 * edge_);
    return count;
  }

  // `position` counts, in row-major order, the lists or elements at this depth.
  void append(std::size_t axis, std::size_t position) {
    if (axis == dims_.size()) {
      text_ += element_text(tensor_, position);
      ++shown_;
      return;
    }
    const auto size = static_cast<std::size_t>(dims_[axis]);
    text_ += '[';
    for (std::size_t i = 0; i < size; ++i) {
      if (i > 0) text_ += ", ";
      if (shown_ == most_elements_shown) {  // With many short axes, even the edges are too much.
        text_ += "...";
        break;
      }
      if (i == edge_ && size > 2 * edge_) {
        text_ += "..., ";
        i = size - edge_;
      }
      append(axis + 1, position * size + i);
    }
    text_ += ']';
  }

  const Tensor& tensor_;
  std::span<const std::int64_t> dims_;
  std::size_t edge_ = most_elements_shown;  // How many entries show at each end of an axis.
  std::size_t shown_ = 0;
  std::string text_;
};

}  // namespace

std::string element_text(const Tensor& tensor, std::size_t index) {
  const DType dtype = tensor.type().dtype();
  const ElementCodec codec(dtype);
  if (codec.is_integer()) {
    const WideInteger value = codec.integer(tensor.bytes().data(), index);
    if (dtype == DType::boolean) return value != 0 ? "true" : "false";
    return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                     : std::to_string(static_cast<std::uint64_t>(value));
  }
  const std::complex<double> value = codec.number(tensor.bytes().data(), index);
  std::string real = float_text(codec.part(), value.real());
  if (!codec.is_complex()) return real;
  const std::string imaginary = float_text(codec.part(), value.imag());
  return formatted("{}{}{}j", real, imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::string to_string(const Tensor& tensor) {
  return tensor.bytes().empty() ? "[]" : ListPrinter(tensor).print();
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << to_string(tensor); }

}  // namespace hilo
