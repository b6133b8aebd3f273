#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstring>

#include "core/fail.hpp"

namespace hilo {
namespace {

template <class Record>
bool read_record(const Descriptor& file, std::size_t offset, Record& record) {
  return pread(file.number(), &record, sizeof record, static_cast<off_t>(offset)) == sizeof record;
}

// The loader maps a truncated library without complaint, and then dies of SIGBUS.
bool is_truncated(const Descriptor& file) {
  ElfW(Ehdr) header{};
  if (!read_record(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(ElfW(Phdr))) {
    return false;  // Not a library for this machine, which dlopen will say.
  }
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!read_record(file, header.e_phoff + i * sizeof segment, segment)) return true;
    char last_byte = 0;
    if (segment.p_filesz > 0 && !read_record(file, segment.p_offset + segment.p_filesz - 1, last_byte)) {
      return true;
    }
  }
  return false;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::filesystem::path& path) : file_(open_for_reading(path)) {
  if (is_truncated(file_)) {
    fail(ErrorCode::corrupt_data, "{} is truncated; install it again", in_quotes(path.native()));
  }
  handle_ = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle_ == nullptr) fail(ErrorCode::engine_failed, "cannot load a library: {}", dlerror());
}

void* SharedLibrary::symbol(const char* name) const noexcept { return dlsym(handle_, name); }

}  // namespace hilo
