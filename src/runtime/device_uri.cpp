#include "runtime/device_uri.hpp"

#include <filesystem>
#include <optional>
#include <utility>

#include "core/fail.hpp"

namespace hilo::detail {
namespace {

Options parse_options(std::string_view query) {
  Options options;
  for (const std::string_view option : split(query, '&')) {
    const auto equals = option.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      fail(ErrorCode::invalid_argument, "the option {} is not of the form KEY=VALUE", in_quotes(option));
    }
    const std::string name(option.substr(0, equals));
    if (!options.try_emplace(name, std::string(option.substr(equals + 1))).second) {
      fail(ErrorCode::invalid_argument, "the option {} is given twice", in_quotes(name));
    }
  }
  return options;
}

// "vulkan://", "vulkan://1" or "cuda://GPU-1234", with or without "iree:" in front.
std::optional<DeviceUri> in_irees_spelling(std::string_view address) {
  constexpr std::string_view own_scheme = "iree:";
  if (lowercase(address).starts_with(own_scheme) && !address.substr(own_scheme.size()).starts_with("//"))
    address.remove_prefix(own_scheme.size());
  const auto colon = address.find(':');
  if (colon == std::string_view::npos || !address.substr(colon).starts_with("://")) return std::nullopt;
  DeviceUri uri{"iree", lowercase(address.substr(0, colon))};
  if (uri.name.empty() || uri.name == "pjrt" || uri.name == "xla") return std::nullopt;
  const std::string_view path = address.substr(colon + 3);
  if (uri.name == "iree") {
    uri.name = lowercase(path);
  } else if (const auto ordinal = parse_integer(path); ordinal && *ordinal >= 0) {
    uri.ordinal = static_cast<std::size_t>(*ordinal);
  } else if (path != "default") {
    uri.device_path = path;
  }
  return uri;
}

}  // namespace

DeviceUri DeviceUri::parse(std::string_view text) {
  text = trimmed(text);
  const std::string_view address = text.substr(0, text.find('?'));
  const auto scheme_end = address.find(':');
  if (scheme_end == std::string_view::npos ||
      (scheme_end + 1 == address.size() && lowercase(address) != "iree:")) {
    fail(ErrorCode::invalid_argument,
         "that is not a device URI; write one like xla:cpu, xla:cuda:1, iree:local-task or pjrt:PATH");
  }
  DeviceUri uri{lowercase(address.substr(0, scheme_end)), std::string(address.substr(scheme_end + 1))};
  if (address.size() < text.size()) uri.options = parse_options(text.substr(address.size() + 1));
  if (auto of_iree = in_irees_spelling(address)) {
    of_iree->options = std::move(uri.options);
    return *of_iree;
  }

  const bool is_path = uri.scheme == "pjrt";
  std::error_code ignored;
  const auto colon = uri.name.rfind(':');
  if (colon != std::string::npos && !(is_path && std::filesystem::exists(uri.name, ignored))) {
    const std::string_view suffix = std::string_view(uri.name).substr(colon + 1);
    if (const auto ordinal = parse_integer(suffix); ordinal && *ordinal >= 0) {
      uri.ordinal = static_cast<std::size_t>(*ordinal);
      uri.name.resize(colon);
    } else if (!is_path) {
      fail(ErrorCode::invalid_argument, "{} is not a device's number; they count from 0", in_quotes(suffix));
    }
  }
  uri.name = is_path ? std::filesystem::absolute(uri.name, ignored).lexically_normal().native()
                     : lowercase(uri.name);
  return uri;
}

std::string DeviceUri::spelling(std::size_t with_ordinal) const {
  std::string text = formatted("{}:{}", scheme, name);
  if (with_ordinal > 0) text += formatted(":{}", with_ordinal);
  char separator = '?';
  for (const auto& [key, value] : options) {
    text += formatted("{}{}={}", std::exchange(separator, '&'), key, std::get<std::string>(value));
  }
  return text;
}

}  // namespace hilo::detail
