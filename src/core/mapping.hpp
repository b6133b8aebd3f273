// Files as read-only memory, which the system shares between processes and can take back when it is short.
#pragma once

#include <filesystem>

#include "core/bytes.hpp"

namespace hilo {

/// Maps a file, at a page boundary. What cannot be mapped, such as a pipe, is read. The file may be replaced
/// or removed afterwards, but a write to it changes the bytes.
SharedBytes map_file(const std::filesystem::path& path);

// These take any bytes, and do nothing special with those that are not part of a mapping.

/// Brings the pages in. Throws `corrupt_data` if the file has shrunk, where a read would end the process.
void page_in(const SharedBytes& bytes);
/// Takes the pages out of this process until they are next read.
void page_out(const SharedBytes& bytes) noexcept;
/// Equal bytes that no file can change.
SharedBytes detached(const SharedBytes& bytes);

}  // namespace hilo
