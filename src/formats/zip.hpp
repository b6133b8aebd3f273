// Zip archives, as far as .npz needs them: stored and deflated members, of any size. zlib does the
// arithmetic. The directory is read here, since minizip 1.1 misreads zip64 entries on 64-bit Linux and takes
// some truncated archives for empty ones.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "formats/byte_source.hpp"

struct z_stream_s;

namespace hilo {

struct ZipMember {
  std::string name;
  std::uint64_t offset = 0;  ///< Of the stored bytes.
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  bool is_deflated = false;
};

/// The members in the archive's order. Their stored bytes lie inside `source` and apart from each other, and
/// can expand to the size claimed, so the archive holds at most about a thousand times its own size.
std::vector<ZipMember> list_zip(const ByteSource& source);

/// Reads a member from its start. Both arguments must outlive it.
class ZipMemberReader {
 public:
  ZipMemberReader(const ByteSource& source, const ZipMember& member);

  /// The read that reaches the member's end also verifies its checksum.
  void read(std::span<std::byte> destination);

 private:
  struct EndInflating {
    void operator()(z_stream_s* stream) const noexcept;
  };

  void inflate_into(std::span<std::byte> destination);

  const ByteSource& source_;
  const ZipMember& member_;
  std::unique_ptr<z_stream_s, EndInflating> inflater_;
  std::string input_;
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
  unsigned long checksum_ = 0;
};

/// Writes stored zip64 members with a fixed date, so that equal contents give equal files. It never seeks.
class ZipWriter {
 public:
  explicit ZipWriter(AtomicFile& file) : file_(file) {}

  void add(const std::string& name, std::initializer_list<std::span<const std::byte>> pieces);
  void finish();

 private:
  AtomicFile& file_;
  std::uint64_t written_ = 0;
  std::uint64_t count_ = 0;
  std::string directory_;
};

}  // namespace hilo
