#include "formats/byte_source.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "core/fail.hpp"

namespace hilo {

static_assert(std::endian::native == std::endian::little,
              "array files are read and written without swapping");

ByteSource::ByteSource(const std::filesystem::path& path) : file_(open_for_reading(path)) {
  struct stat status{};
  if (fstat(file_.number(), &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = static_cast<std::uint64_t>(status.st_size);
  } else {
    *this = ByteSource(read_all(file_.number(), path.native()));
  }
}

void ByteSource::read(std::uint64_t offset, std::span<std::byte> destination) const {
  if (offset > size_ || destination.size() > size_ - offset) {
    fail(ErrorCode::corrupt_data,
         "the file is truncated: {} bytes are needed at offset {}, but it has {} in all", destination.size(),
         offset, size_);
  }
  if (!file_) return copy_bytes(memory_.span().subspan(offset, destination.size()), destination.data());
  while (!destination.empty()) {
    const ssize_t count =
        pread(file_.number(), destination.data(), destination.size(), static_cast<off_t>(offset));
    if (count == 0) fail(ErrorCode::corrupt_data, "the file became shorter while it was being read");
    if (count < 0 && errno != EINTR) fail_with_errno(errno, "read the file");
    if (count < 0) continue;
    destination = destination.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::string ByteSource::peek(std::uint64_t offset, std::size_t length) const {
  offset = std::min(offset, size_);
  std::string bytes(std::min<std::uint64_t>(length, size_ - offset), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return value;
}

std::string to_little_endian(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

}  // namespace hilo
