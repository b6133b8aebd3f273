#include "core/names.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"

namespace hilo {
namespace {

std::string listed(const std::vector<Parameter>& parameters, const std::vector<std::size_t>& positions) {
  constexpr std::size_t most = 12;
  std::vector<std::string> names;
  for (const std::size_t position : std::span(positions).first(std::min(most, positions.size()))) {
    const Parameter& parameter = parameters[position];
    names.push_back(in_quotes(parameter.name));
    if (!parameter.source_name.empty()) names.back() += formatted(" ({})", in_quotes(parameter.source_name));
  }
  if (positions.size() > most) names.push_back(formatted("and {} more", positions.size() - most));
  return joined(names);
}

std::size_t position_among(const std::vector<Parameter>& parameters, std::string_view role,
                           std::string_view name) {
  const auto those = [&](const auto& matches) {
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (matches(parameters[i])) positions.push_back(i);
    }
    return positions;
  };
  const std::string path = dotted(name);
  auto found = those([&](const Parameter& one) { return one.name == name; });
  if (found.empty() && !path.empty()) {
    found = those([&](const Parameter& one) { return one.name == path || dotted(one.source_name) == path; });
  }
  if (found.empty()) found = those([&](const Parameter& one) { return one.name.ends_with('.' + path); });
  if (found.size() == 1) return found.front();
  if (!found.empty()) {
    fail(ErrorCode::invalid_argument, "{} fits {}: {}", in_quotes(name), counted(found.size(), role),
         listed(parameters, found));
  }
  fail(ErrorCode::invalid_argument, "there is no {} {}; the program has {}", role, in_quotes(name),
       parameters.empty() ? "none" : listed(parameters, those([](const Parameter&) { return true; })));
}

}  // namespace

std::string dotted(std::string_view source_name) {
  std::string path;
  char open_quote = '\0';
  bool is_in_brackets = false;
  for (const char letter : source_name) {
    if (open_quote != '\0') {
      if (letter == open_quote) {
        open_quote = '\0';
      } else {
        path += letter;
      }
    } else if (is_in_brackets && (letter == '\'' || letter == '"')) {
      open_quote = letter;
    } else if (letter == '[') {
      is_in_brackets = true;
      path += '.';
    } else if (letter == ']' && is_in_brackets) {
      is_in_brackets = false;
    } else {
      path += letter;
    }
  }
  return path;
}

std::string result_name(std::string_view path) {
  constexpr std::string_view root = "result";
  if (path == root) return "result_0";
  if (path.starts_with("result.")) path.remove_prefix(root.size());
  if (path.starts_with('.')) path.remove_prefix(1);
  const bool is_positional = parse_integer(path.substr(0, path.find('.'))).value_or(-1) >= 0;
  return formatted("{}{}", is_positional ? "result_" : "", path);
}

void make_result_names_unique(std::vector<Parameter>& results) {
  std::set<std::string> names{""};
  for (const Parameter& result : results) names.insert(result.name);
  if (names.size() > results.size()) return;
  for (std::size_t i = 0; i < results.size(); ++i) results[i].name = formatted("result_{}", i);
}

std::string describe_argument(const Signature& signature, std::size_t position) {
  const Parameter& argument = signature.arguments.at(position);
  const std::string& name = argument.source_name.empty() ? argument.name : argument.source_name;
  const bool adds_nothing = name.empty() || name == formatted("arg{}", position);
  return formatted("argument {}{}", position, adds_nothing ? "" : formatted(" ({})", in_quotes(name)));
}

void fail_for_count(const Signature& signature, std::size_t given) {
  fail(ErrorCode::invalid_argument, "the program takes {}, but got {}; its type is {}",
       counted(signature.arguments.size(), "argument"), given, signature);
}

void fail_for_type(const Signature& signature, std::size_t position, const Type& given) {
  fail(ErrorCode::invalid_argument, "{}: expected {}, but got {}", describe_argument(signature, position),
       signature.arguments.at(position).type, given);
}

std::vector<Type> types_of(const std::vector<Parameter>& parameters) {
  std::vector<Type> types;
  types.reserve(parameters.size());
  for (const Parameter& parameter : parameters) types.push_back(parameter.type);
  return types;
}

std::size_t Signature::argument_position(std::string_view name) const {
  return position_among(arguments, "argument", name);
}

std::size_t Signature::result_position(std::string_view name) const {
  return position_among(results, "result", name);
}

std::string to_string(const Signature& signature) {
  return formatted("({}) -> ({})", joined(types_of(signature.arguments)),
                   joined(types_of(signature.results)));
}

}  // namespace hilo
