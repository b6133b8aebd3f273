#include "pjrt/client_options.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace hilo::pjrt {
namespace {

using KnownOption = std::pair<std::string_view, PJRT_NamedValue_Type>;

constexpr auto known_options = std::to_array<KnownOption>({
    {"abort_collectives_on_failure", PJRT_NamedValue_kBool},
    {"allocator", PJRT_NamedValue_kString},
    {"asynchronous", PJRT_NamedValue_kBool},
    {"collective_memory_size", PJRT_NamedValue_kInt64},
    {"cpu_device_count", PJRT_NamedValue_kInt64},
    {"memory_fraction", PJRT_NamedValue_kFloat},
    {"node_id", PJRT_NamedValue_kInt64},
    {"num_nodes", PJRT_NamedValue_kInt64},
    {"preallocate", PJRT_NamedValue_kBool},
    {"should_stage_host_to_device_transfers", PJRT_NamedValue_kBool},
    {"visible_devices", PJRT_NamedValue_kInt64List},
});

PJRT_NamedValue_Type type_of(const std::string& name, const OptionValue& value) {
  const auto* known = std::ranges::find(known_options, name, &KnownOption::first);
  if (known != known_options.end()) return known->second;
  const OptionValue inferred = with_inferred_type(value);
  if (std::holds_alternative<bool>(inferred)) return PJRT_NamedValue_kBool;
  if (std::holds_alternative<std::int64_t>(inferred)) return PJRT_NamedValue_kInt64;
  return parse_double(spelling_of(value)) ? PJRT_NamedValue_kFloat : PJRT_NamedValue_kString;
}

template <class T>
T required(const std::optional<T>& parsed, const std::string& name, const OptionValue& value,
           std::string_view wanted) {
  if (!parsed) {
    fail(ErrorCode::invalid_argument, "the option {} must be {}, not {}", in_quotes(name), wanted,
         in_quotes(spelling_of(value)));
  }
  return *parsed;
}

template <class T>
std::optional<T> inferred_as(const OptionValue& value) {
  const OptionValue inferred = with_inferred_type(value);
  const T* held = std::get_if<T>(&inferred);
  return held != nullptr ? std::optional(*held) : std::nullopt;
}

}  // namespace

std::string spelling_of(const OptionValue& value) {
  return std::visit([](const auto& held) { return formatted("{}", held); }, value);
}

OptionValue with_inferred_type(const OptionValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return value;
  if (const std::string lower = lowercase(*text); lower == "true" || lower == "false") return lower == "true";
  if (const auto integer = parse_integer(*text)) return *integer;
  return value;
}

std::optional<std::int64_t> take_count(Options& options, const std::string& name, std::int64_t most) {
  const auto option = options.extract(name);
  if (!option) return std::nullopt;
  auto count = inferred_as<std::int64_t>(option.mapped());
  if (count && (*count < 1 || *count > most)) count.reset();
  return required(count, name, option.mapped(), formatted("a whole number from 1 to {}", most));
}

NamedValues::NamedValues(const Options& options) {
  for (const auto& [name, value] : options) {
    PJRT_NamedValue named{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                          .name = name.c_str(),
                          .name_size = name.size(),
                          .type = type_of(name, value),
                          .value_size = 1};
    const std::string spelling = spelling_of(value);
    switch (named.type) {
      case PJRT_NamedValue_kBool:
        named.bool_value = required(inferred_as<bool>(value), name, value, "true or false");
        break;
      case PJRT_NamedValue_kInt64:
        named.int64_value = required(inferred_as<std::int64_t>(value), name, value, "a whole number");
        break;
      case PJRT_NamedValue_kFloat:
        named.float_value = static_cast<float>(required(parse_double(spelling), name, value, "a number"));
        break;
      case PJRT_NamedValue_kInt64List: {
        auto& list = lists_.emplace_back();
        for (const std::string_view item : split(spelling, ',')) {
          list.push_back(required(parse_integer(trimmed(item)), name, value, "whole numbers and commas"));
        }
        named.int64_array_value = list.data();
        named.value_size = list.size();
        break;
      }
      case PJRT_NamedValue_kString: {
        const auto* text = std::get_if<std::string>(&value);
        required(text != nullptr ? std::optional(true) : std::nullopt, name, value, "a word");
        named.string_value = text->c_str();
        named.value_size = text->size();
        break;
      }
    }
    values_.push_back(named);
  }
}

}  // namespace hilo::pjrt
