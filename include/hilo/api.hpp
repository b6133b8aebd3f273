#pragma once

/// Marks what libhilo exports. Everything else in the library is hidden.
#define HILO_API __attribute__((visibility("default")))

namespace hilo {

/// The library's release, as "major.minor.patch".
HILO_API const char* version() noexcept;

namespace detail {
/// The library's way in to the state behind a handle.
struct Access;
}  // namespace detail

}  // namespace hilo
