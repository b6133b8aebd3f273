#include "input_flags.hpp"

#include <algorithm>
#include <hilo/error.hpp>
#include <utility>

#include "console.hpp"
#include "placed_call.hpp"

namespace hilo::cli {
namespace {

Tensor load_argument(const ArraySource& source, const Type& wanted, const Executable& executable) {
  auto loaded = source.load_as(wanted);
  if (executable.replicas() > 1 && std::holds_alternative<Type>(loaded))
    loaded = source.load_as(stacked_for_replicas(wanted, executable));
  const Type* other = std::get_if<Type>(&loaded);
  if (other == nullptr) return std::get<Tensor>(loaded);
  const bool is_only_dtype = other->dtype() != wanted.dtype() && other->rank() == wanted.rank();
  throw Error(
      ErrorCode::invalid_argument,
      concat("expected ", wanted,
             executable.replicas() > 1
                 ? concat(", or ", stacked_for_replicas(wanted, executable), " with one for each replica")
                 : "",
             ", but got ", *other, " from ", source.description(),
             is_only_dtype ? concat("; nothing is cast, so give its elements as ", to_string(wanted.dtype()))
                           : ""));
}

}  // namespace

void InputFlags::declare(std::vector<Flag>& flags) {
  flags.push_back({"--input", &inputs, "ARRAY", "The next argument that --set and --weights left open"});
  flags.push_back({"--set", &named, "NAME=ARRAY", "The argument of that name, as 'hilo inspect' shows it"});
}

Inputs::Inputs(const InputFlags& flags) : positional_(flags.inputs.begin(), flags.inputs.end()) {
  for (const std::string& setting : flags.named) {
    const auto [name, array] = split_setting("--set", "NAME=ARRAY", setting);
    named_.emplace_back(name, array);
  }
}

std::vector<std::string> Inputs::names() const {
  std::vector<std::string> names;
  names.reserve(named_.size());
  for (const auto& [name, source] : named_) names.push_back(name);
  return names;
}

std::vector<const ArraySource*> Inputs::assign_to(const Signature& signature) const {
  const std::vector<Parameter>& arguments = signature.arguments;
  std::vector<const ArraySource*> sources(arguments.size());
  for (const auto& [name, source] : named_) {
    const std::size_t position = signature.argument_position(name);
    if (std::exchange(sources[position], &source) != nullptr) {
      throw Error(ErrorCode::invalid_argument,
                  describe_parameter("argument", position, arguments[position]) + " is set twice");
    }
  }
  std::vector<Parameter> open;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (sources[i] == nullptr) open.push_back(arguments[i]);
  }
  const auto is_optional = [](const Parameter& argument) {
    return argument.is_dropped && argument.type.is_static();
  };
  if (!named_.empty() && positional_.empty() && std::ranges::all_of(open, is_optional)) return sources;
  if (open.size() != positional_.size()) {
    throw Error(ErrorCode::invalid_argument,
                concat(named_.empty() ? "the program takes " : "--set leaves open ",
                       describe_parameters("argument", open), ", but got ",
                       counted(positional_.size(), "input"), "; give one --input for each",
                       open.size() > positional_.size() + 1 ? ", or bind some with --weights" : ""));
  }
  auto next = positional_.begin();
  for (const ArraySource*& source : sources) {
    if (source == nullptr) source = &*next++;
  }
  return sources;
}

std::vector<Tensor> Inputs::load_for(const Executable& executable) const {
  const std::vector<Parameter>& arguments = executable.signature().arguments;
  const std::vector<const ArraySource*> sources = assign_to(executable.signature());
  const Progress progress("reading the inputs");
  std::vector<Tensor> arrays;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      const Type& type = arguments[i].type;
      arrays.push_back(sources[i] != nullptr ? load_argument(*sources[i], type, executable)
                                             : Tensor::zeros(type));
    } catch (const Error& error) {
      throw error.within(describe_parameter("argument", i, arguments[i]));
    }
  }
  return arrays;
}

std::string describe_parameter(std::string_view role, std::size_t position, const Parameter& parameter) {
  return concat(role, ' ', position, parameter.name.empty() ? "" : " (" + printable(parameter.name) + ")");
}

std::string describe_parameters(std::string_view role, const std::vector<Parameter>& parameters) {
  constexpr std::size_t most = 8;
  std::string text = counted(parameters.size(), role);
  for (std::size_t i = 0; i < std::min(parameters.size(), most); ++i)
    text += concat(i == 0 ? " (" : ", ", printable(parameters[i].name), ": ", parameters[i].type);
  return text + (parameters.empty() ? "" : parameters.size() > most ? ", ...)" : ")");
}

}  // namespace hilo::cli
