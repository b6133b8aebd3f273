#include <cerrno>
#include <hilo/error.hpp>
#include <new>
#include <system_error>

#include "core/fail.hpp"

namespace hilo {

struct Error::Parts {
  ErrorCode code;
  std::string cause;
  std::string context;
};

Error::Error(ErrorCode code, std::string cause, std::string context)
    : std::runtime_error(context.empty() ? cause : context + ": " + cause),
      parts_(std::make_shared<Parts>(Parts{code, std::move(cause), std::move(context)})) {}

ErrorCode Error::code() const noexcept { return parts_->code; }
const std::string& Error::context() const noexcept { return parts_->context; }
const std::string& Error::cause() const noexcept { return parts_->cause; }

Error Error::within(std::string_view outer_context) const {
  return {code(), cause(),
          context().empty() ? std::string(outer_context) : formatted("{}: {}", outer_context, context())};
}

std::string_view to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::not_found:
      return "not_found";
    case ErrorCode::unsupported:
      return "unsupported";
    case ErrorCode::corrupt_data:
      return "corrupt_data";
    case ErrorCode::freed:
      return "freed";
    case ErrorCode::out_of_memory:
      return "out_of_memory";
    case ErrorCode::cancelled:
      return "cancelled";
    case ErrorCode::deadline_exceeded:
      return "deadline_exceeded";
    case ErrorCode::io:
      return "io";
    case ErrorCode::engine_failed:
      return "engine_failed";
    case ErrorCode::callback_failed:
      return "callback_failed";
    case ErrorCode::engine_crashed:
      return "engine_crashed";
  }
  return "unknown";
}

void fail_with_errno(int error_number, std::string_view action) {
  const ErrorCode code = error_number == ENOENT   ? ErrorCode::not_found
                         : error_number == ENOMEM ? ErrorCode::out_of_memory
                                                  : ErrorCode::io;
  fail(code, "cannot {}: {}", action, std::generic_category().message(error_number));
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of host memory"};
  } catch (const std::system_error& error) {
    return {ErrorCode::io, error.what()};
  } catch (const std::exception& error) {
    return {ErrorCode::engine_failed, error.what()};
  } catch (...) {
    return {ErrorCode::engine_failed, "an exception of unknown type"};
  }
}

}  // namespace hilo
