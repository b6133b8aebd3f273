// Where Hilo keeps and finds its files.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace hilo {

/// HILO_CACHE_DIR, else by XDG's rules. It need not exist.
std::optional<std::filesystem::path> cache_folder();

/// A folder in the cache, made private to this user if it is new. The cache holds machine code, so this is
/// empty if another user owns the folder or anyone may write to it, as well as if it cannot be made.
std::optional<std::filesystem::path> trusted_cache_folder(std::string_view name);

/// The user's data folder, by XDG's rules. It need not exist.
std::optional<std::filesystem::path> data_folder();

/// The folder beside the library that has the helper program and the engines that were installed with it.
const std::filesystem::path& support_folder();

/// The entries of a folder, sorted; none if it cannot be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// The first program of that name on PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

}  // namespace hilo
