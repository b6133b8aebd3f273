#include "core/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "core/fail.hpp"

namespace hilo {
namespace {

[[noreturn]] void fail_to(std::string_view verb, std::string_view name) {
  const int error_number = errno;
  fail_with_errno(error_number, formatted("{} {}", verb, in_quotes(name)));
}

// The descriptor that a name such as /dev/stdout stands for.
std::optional<int> descriptor_named(const std::filesystem::path& path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  const auto number = parse_integer(path.filename().native());
  return number && std::in_range<int>(*number) ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor open_for_reading(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_to("open", path.native());
  return file;
}

SharedBytes read_all(int descriptor, std::string_view name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_to("read", name);
  if (S_ISCHR(status.st_mode) && isatty(descriptor) == 0) {
    fail(ErrorCode::invalid_argument, "{} is a device, not a file", in_quotes(name));
  }
  // The spare room lets the read that finds the end do so without growing the block.
  std::size_t capacity = static_cast<std::size_t>(status.st_size) + 4096;
  auto block = allocate_aligned(capacity);
  std::size_t size = 0;
  while (true) {
    if (size == capacity) {
      auto larger = allocate_aligned(capacity *= 2);
      copy_bytes({block.get(), size}, larger.get());
      block = std::move(larger);
    }
    const ssize_t count = read(descriptor, block.get() + size, capacity - size);
    if (count == 0) return {{block.get(), size}, block};
    if (count < 0 && errno != EINTR) fail_to("read", name);
    if (count > 0) size += static_cast<std::size_t>(count);
  }
}

SharedBytes read_file(const std::filesystem::path& path) {
  return read_all(open_for_reading(path).number(), path.native());
}

void write_all(int descriptor, std::span<const std::byte> bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write", name);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

bool is_stream(const std::filesystem::path& path) {
  std::error_code ignored;
  return descriptor_named(path) || std::filesystem::is_other(path, ignored);
}

AtomicFile::AtomicFile(const std::filesystem::path& path, Durability durability)
    : path_(path), durability_(durability) {
  // Replacing the file behind a redirected stream would lose what else is written to that stream.
  if (const auto stream = descriptor_named(path)) {
    file_ = Descriptor(fcntl(*stream, F_DUPFD_CLOEXEC, 0));
    if (!file_) fail_to("write", path.native());
    return;
  }
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_) fail_to("write", path.native());
    return;
  }
  if (exists) {
    std::error_code unresolved;
    if (auto target = std::filesystem::canonical(path, unresolved); !unresolved) path_ = std::move(target);
  }
  auto partial = path_.parent_path() / formatted(".hilo-{}{}", random_name(), partial_suffix);
  file_ = Descriptor(open(partial.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail_to("write", path.native());
  partial_path_ = std::move(partial);
  if (exists) fchmod(file_.number(), existing.st_mode & 0777);  // Not every file system has modes.
}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : path_(std::move(other.path_)),
      partial_path_(std::exchange(other.partial_path_, {})),
      durability_(other.durability_),
      file_(std::move(other.file_)) {}

AtomicFile::~AtomicFile() {
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) { write_all(file_.number(), bytes, path_.native()); }

void AtomicFile::close() {
  const bool must_sync = file_ && !partial_path_.empty() && durability_ == Durability::synced;
  if (must_sync && fdatasync(file_.number()) != 0) fail_to("write", path_.native());
  file_ = Descriptor();
}

void AtomicFile::commit() {
  if (partial_path_.empty()) return;
  close();
  if (std::rename(partial_path_.c_str(), path_.c_str()) != 0) fail_to("write", path_.native());
  partial_path_.clear();
}

std::string random_name() {
  std::random_device source;
  return formatted("{:08x}{:08x}", source(), source());
}

}  // namespace hilo
