#include "core/digest.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/folders.hpp"

namespace hilo {
namespace {

std::string in_hex(XXH128_hash_t hash) { return formatted("{:016x}{:016x}", hash.high64, hash.low64); }

std::string file_digest(int descriptor) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::vector<std::byte> block(std::size_t{256} << 10);
  for (off_t offset = 0;;) {
    const ssize_t count = pread(descriptor, block.data(), block.size(), offset);
    if (count == 0) return in_hex(XXH3_128bits_digest(&state));
    if (count < 0 && errno != EINTR) fail_with_errno(errno, "read a file for its digest");
    if (count > 0) {
      XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(count));
      offset += count;
    }
  }
}

// A note is the digest, and then a digest of that.
std::string note_for(std::string_view digest) {
  return formatted("{}{}", digest, digest_of(as_bytes(digest)));
}

}  // namespace

std::string digest_of(std::span<const std::byte> bytes) {
  return in_hex(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string digest_of_parts(std::initializer_list<std::string_view> parts) {
  std::string digests;
  for (const std::string_view part : parts) digests += digest_of(as_bytes(part));
  return digest_of(as_bytes(digests));
}

std::string remembered_file_digest(int descriptor) {
  struct stat file{};
  if (fstat(descriptor, &file) != 0) fail_with_errno(errno, "examine a file for its digest");
  const auto folder = trusted_cache_folder("digests");
  if (!folder) return file_digest(descriptor);

  const auto note_path =
      *folder / formatted("{}-{}-{}-{}.{}-{}.{}", file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                          file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  std::string digest;
  const bool is_remembered = succeeds([&] {
    const SharedBytes note = read_file(note_path);
    if (const auto noted = note.text().substr(0, digest_length); note.text() == note_for(noted))
      digest = noted;
  });
  if (is_remembered && !digest.empty()) return digest;

  digest = file_digest(descriptor);
  succeeds([&] {
    AtomicFile note(note_path, AtomicFile::Durability::disposable);
    note.write(as_bytes(note_for(digest)));
    note.commit();
  });
  return digest;
}

}  // namespace hilo
