// The helper program: compiles one module for the library, so that a crash of the compiler ends only this.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/completion.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/threads.hpp"
#include "pjrt/accelerator_calls.hpp"
#include "pjrt/helper_protocol.hpp"

namespace hilo::pjrt {
namespace {

// The input ends only when the library's process has gone, and then nobody wants the answer.
void read_or_exit(void* destination, std::size_t size) {
  for (auto* next = static_cast<char*>(destination); size > 0;) {
    const ssize_t count = read(STDIN_FILENO, next, size);
    if (count == 0 || (count < 0 && errno != EINTR)) std::_Exit(1);
    if (count < 0) continue;
    next += count;
    size -= static_cast<std::size_t>(count);
  }
}

std::string read_text(std::size_t size) {
  std::string text(size, '\0');
  read_or_exit(text.data(), size);
  return text;
}

// A crash here is expected to happen, and if memory runs out this process should be the one to go.
void become_expendable() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const Descriptor score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  succeeds([&] { write_all(score.number(), as_bytes("1000"), "oom_score_adj"); });
}

[[noreturn]] void answer(int descriptor, const HelperReply& reply) {
  write_all(descriptor, as_bytes(encode(reply)), "the reply");
  std::_Exit(0);  // Taking the client down would only make the library wait.
}

void serve(int reply_descriptor) {
  std::uint64_t header_size = 0;
  read_or_exit(&header_size, sizeof header_size);
  const HelperRequest request = decode_request(read_text(header_size));
  const std::string module = read_text(request.module_size);
  run_in_background([] { read_text(1); });

  const Client client(request.client);
  if (module.empty()) answer(reply_descriptor, {});
  register_legacy_stand_ins(client, request.legacy_targets);
  const LoadedExecutable executable = client.compile(module, request.compile_options);
  HelperReply reply;
  succeeds([&] { reply.code = executable.serialize(); });
  answer(reply_descriptor, reply);
}

}  // namespace
}  // namespace hilo::pjrt

int main(int count, char** arguments) try {
  using namespace hilo;
  // For IREE's compiler, which would outlive a host that was killed. A spawn cannot ask for this.
  if (count > 2 && std::string_view(arguments[1]) == "--become") {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execv(arguments[2], arguments + 2);
    std::perror(arguments[2]);
    return 1;
  }
  if (isatty(STDIN_FILENO) != 0) {
    std::fputs("This program is started by libhilo, and is of no use by itself.\n", stderr);
    return 2;
  }
  // Whatever the plugin prints must not mix with the reply.
  const int reply_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  pjrt::become_expendable();
  pjrt::answer(reply_descriptor,
               {failure_of([&] { run_on_large_stack([&] { pjrt::serve(reply_descriptor); }); })});
} catch (...) {
  return 1;
}
