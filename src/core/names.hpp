// The names of arguments and results.
#pragma once

#include <hilo/signature.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

/// Python's way of indexing, with dots: "params['a'][0].b" gives "params.a.0.b".
std::string dotted(std::string_view source_name);

/// A result's name, from its path under "result": "result.1.w" gives "result_1.w", "result.loss" gives
/// "loss".
std::string result_name(std::string_view path);

/// Names each result by its position unless all the names differ, since they become keys in files.
void make_result_names_unique(std::vector<Parameter>& results);

/// "argument 2 ('arg1.w')", for messages.
std::string describe_argument(const Signature& signature, std::size_t position);

/// The errors for a call with the wrong number of arguments, or with one of the wrong type.
[[noreturn]] void fail_for_count(const Signature& signature, std::size_t given);
[[noreturn]] void fail_for_type(const Signature& signature, std::size_t position, const Type& given);

std::vector<Type> types_of(const std::vector<Parameter>& parameters);

}  // namespace hilo
