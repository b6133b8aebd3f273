#include "input_flags.hpp"

#include <algorithm>
#include <hilo/device.hpp>
#include <hilo/error.hpp>

#include "console.hpp"

namespace hilo::cli {
namespace {

Tensor load_argument(const ArraySource& source, const Type& wanted) {
  const auto loaded = source.load_as(wanted);
  const Type* other = std::get_if<Type>(&loaded);
  if (other == nullptr) return std::get<Tensor>(loaded);
  const bool is_same_shape = std::ranges::equal(other->dims(), wanted.dims());
  throw Error(
      ErrorCode::invalid_argument,
      concat("expected ", wanted, ", but got ", *other, " from ", source.description(),
             is_same_shape ? concat("; nothing is cast, so give it as ", to_string(wanted.dtype())) : ""));
}

}  // namespace

void InputFlags::declare(std::vector<Flag>& flags) {
  flags.push_back({"--input", &inputs, "ARRAY", "The next argument; one for each"});
}

std::vector<Buffer> Inputs::upload_for(const Executable& executable) const {
  const std::vector<Parameter>& arguments = executable.signature().arguments;
  if (sources_.size() != arguments.size()) {
    throw Error(ErrorCode::invalid_argument,
                concat("the program takes ", describe_parameters("argument", arguments), ", but got ",
                       counted(sources_.size(), "input"), "; give one --input for each"));
  }
  const Progress progress("reading the inputs");
  const Device device = executable.device();
  std::vector<Buffer> buffers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      buffers.push_back(device.share(load_argument(sources_[i], arguments[i].type)));
    } catch (const Error& error) {
      throw error.within(describe_parameter("argument", i, arguments[i]));
    }
  }
  return buffers;
}

std::string describe_parameter(std::string_view role, std::size_t position, const Parameter& parameter) {
  return concat(role, ' ', position, parameter.name.empty() ? "" : " (" + printable(parameter.name) + ")");
}

std::string describe_parameters(std::string_view role, const std::vector<Parameter>& parameters) {
  constexpr std::size_t most = 8;
  std::string text = counted(parameters.size(), role);
  for (std::size_t i = 0; i < std::min(parameters.size(), most); ++i)
    text += concat(i == 0 ? " (" : ", ", parameters[i].type);
  return text + (parameters.empty() ? "" : parameters.size() > most ? ", ...)" : ")");
}

}  // namespace hilo::cli
