#include "cuda/driver.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace hilo::cuda {
namespace {

constexpr int invalid_value = 1;
constexpr int out_of_memory = 2;
constexpr int invalid_handle = 400;
constexpr int not_supported = 801;

// By its bare name, which finds the copy that the engine has loaded.
void* open_library() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) fail(ErrorCode::not_found, "cannot load NVIDIA's driver: {}", dlerror());
  return library;
}

const char* words_for(int result, const char* describer) {
  const auto describe = reinterpret_cast<int (*)(int, const char**)>(driver_symbol(describer));
  const char* words = nullptr;
  return describe != nullptr && describe(result, &words) == 0 && words != nullptr ? words : "unknown";
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const library = open_library();
  return dlsym(library, name);
}

void fail_for_missing(const char* function) {
  fail(ErrorCode::unsupported, "NVIDIA's driver lacks {}; use a newer one", function);
}

void fail_for_result(const char* function, int result) {
  const ErrorCode code = result == invalid_value || result == invalid_handle ? ErrorCode::invalid_argument
                         : result == out_of_memory                           ? ErrorCode::out_of_memory
                         : result == not_supported                           ? ErrorCode::unsupported
                                                                             : ErrorCode::engine_failed;
  fail(code, "{} failed with error {}, {}: {}", function, result, words_for(result, "cuGetErrorName"),
       words_for(result, "cuGetErrorString"));
}

const Driver& driver() {
  static const Driver initialized = [] {
    const Driver found;
    found.initialize(0);
    return found;
  }();
  return initialized;
}

ContextScope::ContextScope(Context context) { driver().push_context(context); }

ContextScope::~ContextScope() {
  Context popped = nullptr;
  succeeds([&] { driver().pop_context(&popped); });
}

}  // namespace hilo::cuda
