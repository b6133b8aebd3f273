#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "core/files.hpp"
#include "fuzz/target.hpp"

namespace hilo::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_seed = std::size_t{64} << 10;

std::vector<std::string> files_under(const char* root_variable, std::string_view folder,
                                     std::string_view extension, std::size_t most) {
  const char* root = std::getenv(root_variable);
  if (root == nullptr || !fs::is_directory(fs::path(root) / folder)) return {};
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(root) / folder)) {
    if (entry.path().extension() == extension && entry.file_size() <= largest_seed)
      paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<std::string> contents(std::min(most, paths.size()));
  for (std::size_t i = 0; i < contents.size(); ++i)
    contents[i] = read_file(paths[i * paths.size() / contents.size()]).text();
  return contents;
}

}  // namespace

std::vector<std::string> shared_files(std::string_view folder, std::string_view extension, std::size_t most) {
  return files_under("HILO_TEST_SHARED_DIR", folder, extension, most);
}

std::vector<std::string> source_files(std::string_view folder, std::string_view extension) {
  return files_under("HILO_TEST_SOURCE_DIR", folder, extension, std::numeric_limits<std::size_t>::max());
}

}  // namespace hilo::fuzz
