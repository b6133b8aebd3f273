// Throwing and annotating Errors.
#pragma once

#include <hilo/error.hpp>
#include <string_view>

#include "core/text.hpp"

namespace hilo {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, Pattern<Args...> pattern, const Args&... arguments) {
  throw Error(code, formatted(pattern, arguments...));
}

/// Throws for a failed system call: "cannot `action`: No such file or directory".
[[noreturn]] void fail_with_errno(int error_number, std::string_view action);

/// The exception being handled, whatever its type, as an Error. Call it only inside a catch block.
Error current_error();

/// Runs `work`; whatever it throws leaves as an Error within `context`.
template <class Work>
decltype(auto) in_context(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw current_error().within(context);
  }
}

/// Runs work whose failure can be lived with, and says whether it ended without an Error.
template <class Work>
bool succeeds(Work&& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace hilo
