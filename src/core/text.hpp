// Building messages. Only fmt's light header is included here; its implementation is compiled once.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hilo {

namespace detail {

/// What is formatted for a value: `to_string(value)` or `value.string()` where there is one, else itself.
template <class T>
decltype(auto) displayed(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else if constexpr (requires { value.string(); }) {
    return value.string();
  } else {
    return (value);
  }
}

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

}  // namespace detail

template <class... Args>
using Pattern = fmt::format_string<decltype(detail::displayed(std::declval<const Args&>()))...>;

/// fmt::format, which also takes paths and anything with a `to_string`.
template <class... Args>
std::string formatted(Pattern<Args...> pattern, const Args&... arguments) {
  return [&](const auto&... shown) {
    return detail::format_packed(pattern, fmt::make_format_args(shown...));
  }(detail::displayed(arguments)...);
}

template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text += gap;
    text += formatted("{}", item);
    gap = separator;
  }
  return text;
}

/// A name from outside, in quotes, shortened and with control characters escaped: safe on a terminal line.
std::string in_quotes(std::string_view name);

/// "1 argument", "2 arguments".
std::string counted(std::size_t count, std::string_view noun);

/// Keeps empty pieces, but an empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);

/// Empty unless all of `text` is one decimal number that fits.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_double(std::string_view text);

}  // namespace hilo
