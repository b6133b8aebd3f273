// Reading files whole, and writing them so that they appear whole or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "core/bytes.hpp"

namespace hilo {

/// Owns an open file descriptor, or none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_;
};

Descriptor open_for_reading(const std::filesystem::path& path);

/// Reads to the end of a file or a pipe, into memory at `Tensor::alignment`. Errors call it `name`.
SharedBytes read_all(int descriptor, std::string_view name);
SharedBytes read_file(const std::filesystem::path& path);

void write_all(int descriptor, std::span<const std::byte> bytes, std::string_view name);

/// Whether this names a device, a pipe, or an open descriptor such as /dev/stdout.
bool is_stream(const std::filesystem::path& path);

/// A file that takes its name only on `commit`. Until then an earlier file of that name is untouched, and
/// destruction leaves nothing behind. A symbolic link is followed; a stream is written directly.
class AtomicFile {
 public:
  enum class Durability {
    synced,     ///< On the disk before it replaces anything.
    disposable  ///< For checksummed files that can be made again.
  };

  explicit AtomicFile(const std::filesystem::path& path, Durability durability = Durability::synced);
  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  /// For writers that seek.
  int descriptor() const noexcept { return file_.number(); }
  /// Ends the writing, so that `commit` has only to rename. A caller with many files then holds none open.
  void close();
  void commit();

  /// Ends the name of an uncommitted file, such as a killed process leaves.
  static constexpr std::string_view partial_suffix = ".partial";

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_path_;  // Empty once committed, or when writing directly.
  Durability durability_;
  Descriptor file_;
};

/// Sixteen random hex digits, for a name that no other process picks.
std::string random_name();

}  // namespace hilo
