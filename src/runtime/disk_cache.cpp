#include "runtime/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/folders.hpp"

namespace hilo::detail::disk_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view folder_name = "executables";
constexpr std::string_view extension = ".hilo";

// A partial file this old was left by a process that was killed.
constexpr auto abandoned_after = std::chrono::hours(1);

struct Entry {
  fs::file_time_type last_used;
  fs::path path;
  std::size_t size;
};

std::vector<fs::path> files() {
  const auto root = cache_folder();
  return root ? entries_of(*root / folder_name) : std::vector<fs::path>();
}

// Another process may remove an entry at any moment.
std::vector<Entry> entries_among(const std::vector<fs::path>& paths) {
  std::vector<Entry> entries;
  for (const fs::path& path : paths) {
    if (path.extension() != extension || path.stem().native().size() != digest_length) continue;
    std::error_code no_time;
    std::error_code no_size;
    Entry entry{fs::last_write_time(path, no_time), path, fs::file_size(path, no_size)};
    if (!no_time && !no_size) entries.push_back(std::move(entry));
  }
  return entries;
}

void remove_abandoned_among(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    if (path.extension() != AtomicFile::partial_suffix) continue;
    std::error_code error;
    const auto written = fs::last_write_time(path, error);
    if (!error && written < fs::file_time_type::clock::now() - abandoned_after) fs::remove(path, error);
  }
}

void trim_to(std::size_t limit_bytes) {
  const auto paths = files();
  remove_abandoned_among(paths);
  auto entries = entries_among(paths);
  std::ranges::sort(entries, std::greater(), &Entry::last_used);
  std::size_t total = 0;
  std::error_code ignored;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > limit_bytes) fs::remove(entry.path, ignored);
  }
}

std::optional<fs::path> path_of(const std::string& fingerprint) {
  const auto folder = trusted_cache_folder(folder_name);
  return folder ? std::optional(*folder / formatted("{}{}", fingerprint, extension)) : std::nullopt;
}

}  // namespace

std::optional<SharedBytes> find(const std::string& fingerprint) {
  const auto path = path_of(fingerprint);
  formats::Bundle bundle;
  if (!path || !succeeds([&] { bundle = formats::read_bundle(read_file(*path)); })) return std::nullopt;
  if (bundle.executables.size() != 1 || bundle.executables.front().fingerprint != fingerprint)
    return std::nullopt;
  utimensat(AT_FDCWD, path->c_str(), nullptr, 0);  // Marks it as used, unless the cache is read-only.
  return bundle.executables.front().code;
}

void store(const formats::BundledExecutable& executable, std::size_t limit_bytes) {
  const auto path = path_of(executable.fingerprint);
  if (!path || executable.code.empty() || executable.code.size() > limit_bytes) return;
  succeeds([&] {
    AtomicFile file(*path, AtomicFile::Durability::disposable);
    formats::Bundle entry;
    entry.executables = {executable};
    formats::write_bundle(entry, [&](std::span<const std::byte> bytes) { file.write(bytes); });
    file.commit();
  });
  trim_to(limit_bytes);
}

Usage usage() {
  Usage total;
  for (const Entry& entry : entries_among(files())) {
    ++total.entries;
    total.bytes += entry.size;
  }
  return total;
}

void clear() {
  const auto paths = files();
  remove_abandoned_among(paths);
  for (const Entry& entry : entries_among(paths)) {
    std::error_code error;
    fs::remove(entry.path, error);
    if (error) fail_with_errno(error.value(), formatted("remove {}", in_quotes(entry.path.native())));
  }
}

}  // namespace hilo::detail::disk_cache
