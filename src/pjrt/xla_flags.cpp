#include "pjrt/xla_flags.hpp"

#include <algorithm>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"

namespace hilo::pjrt {

const XlaFlags& XlaFlags::of_this_process() {
  static const auto* const flags = new XlaFlags(environment_variable("XLA_FLAGS").value_or(""));
  return *flags;
}

XlaFlags::XlaFlags(const std::string& variable) : text_(trimmed(variable)) {
  if (text_.empty() || text_.starts_with('-')) return;
  text_ = in_context("XLA_FLAGS does not start with a dash, so it must name a file of flags",
                     [&] { return std::string(trimmed(read_file(variable).text())); });
}

std::optional<std::string> XlaFlags::value(std::string_view name) const {
  std::string words = text_;
  std::ranges::replace_if(
      words, [](char letter) { return letter == '\t' || letter == '\r' || letter == '\n'; }, ' ');
  std::erase_if(words, [](char letter) { return letter == '"' || letter == '\''; });
  const std::string flag = formatted("--{}", name);
  std::optional<std::string> found;
  for (const std::string_view word : split(words, ' ')) {
    if (word == flag) found = "true";
    if (word.starts_with(flag + '=')) found = word.substr(flag.size() + 1);
  }
  return found;
}

}  // namespace hilo::pjrt
