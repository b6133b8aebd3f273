// 128-bit XXH3 digests, for cache keys and checksums. They detect damage, not forgery.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace hilo {

constexpr std::size_t digest_length = 32;

/// `digest_length` hex digits.
std::string digest_of(std::span<const std::byte> bytes);

/// A digest of several parts, in which the boundaries between them count.
std::string digest_of_parts(std::initializer_list<std::string_view> parts);

/// The digest of an open file's contents. It is remembered in the cache folder under the file's inode, size
/// and times, so that a large file is read once and not on every start.
std::string remembered_file_digest(int descriptor);

}  // namespace hilo
