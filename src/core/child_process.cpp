#include "core/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace hilo {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t stream_count = 3;
constexpr std::size_t kept_error_bytes = std::size_t{64} << 10;

// A socket and not a pipe, since a write to a socket can decline SIGPIPE.
struct Stream {
  Descriptor ours;
  Descriptor theirs;

  Stream() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail_with_errno(errno, "connect to a child process");
    }
    const std::array low_ends{Descriptor(ends[0]), Descriptor(ends[1])};
    // In a host that closed its standard streams, the new descriptors would take their numbers.
    ours = Descriptor(fcntl(ends[0], F_DUPFD_CLOEXEC, stream_count));
    theirs = Descriptor(fcntl(ends[1], F_DUPFD_CLOEXEC, stream_count));
    if (!ours || !theirs) fail_with_errno(errno, "connect to a child process");
  }
};

using Streams = std::array<Stream, stream_count>;

pid_t spawn(const Command& command, Streams& streams) {
  std::vector<std::string> arguments = command.arguments;
  arguments.insert(arguments.begin(), command.program);
  std::vector<std::string> environment = environment_with(command.environment);
  const auto argument_array = c_string_array(arguments);
  const auto environment_array = c_string_array(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (std::size_t i = 0; i < stream_count; ++i) {
    posix_spawn_file_actions_adddup2(&actions, streams[i].theirs.number(), static_cast<int>(i));
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawn(&child, command.program.c_str(), &actions, &attributes, argument_array.data(),
                                environment_array.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_with_errno(error, formatted("start {}", in_quotes(command.program.native())));
  for (Stream& stream : streams) stream.theirs = Descriptor();
  return child;
}

// Ends the child if it is still there, and collects it.
class ChildGuard {
 public:
  explicit ChildGuard(pid_t child) : child_(child) {}
  ChildGuard(const ChildGuard&) = delete;
  ChildGuard& operator=(const ChildGuard&) = delete;
  ~ChildGuard() {
    if (has_ended()) return;
    kill(child_, SIGKILL);
    while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  bool has_ended() {
    if (ended_) return true;
    int status = 0;
    const pid_t found = waitpid(child_, &status, WNOHANG);
    if (found == child_) status_ = status;
    ended_ = found == child_ || (found < 0 && errno == ECHILD);
    return ended_;
  }
  std::optional<int> status() const { return status_; }

 private:
  pid_t child_;
  bool ended_ = false;
  std::optional<int> status_;
};

void send_some(pollfd& stream, std::deque<std::string_view>& input) {
  const ssize_t count =
      send(stream.fd, input.front().data(), input.front().size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) {
    input.front().remove_prefix(static_cast<std::size_t>(count));
    if (input.front().empty()) input.pop_front();
  } else if (errno != EAGAIN && errno != EINTR) {
    input.clear();
  }
  if (input.empty()) stream.fd = -1;
}

void receive_some(pollfd& stream, std::string& received) {
  std::array<char, 16384> block;
  const ssize_t count = recv(stream.fd, block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) {
    received.append(block.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    stream.fd = -1;
  }
}

}  // namespace

std::string ChildOutcome::describe_end() const {
  if (timed_out) return "ran past its time limit";
  if (signal) return formatted("was killed by signal {} ({})", *signal, strsignal(*signal));
  return exit_status ? formatted("ended with status {}", *exit_status) : "ended";
}

ChildOutcome run_child(const Command& command) {
  Streams streams;
  ChildGuard child(spawn(command, streams));
  const auto elapsed = [started = Clock::now()] {
    return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started);
  };

  std::deque<std::string_view> input(command.input.begin(), command.input.end());
  std::array<pollfd, stream_count> polled{{{input.empty() ? -1 : streams[0].ours.number(), POLLOUT, 0},
                                           {streams[1].ours.number(), POLLIN, 0},
                                           {streams[2].ours.number(), POLLIN, 0}}};
  ChildOutcome outcome;
  while (true) {
    if (command.closes_input && input.empty()) streams[0].ours = Descriptor();
    // The streams may stay open in a grandchild, so only the child's own end stops the loop.
    const bool had_ended = child.has_ended();
    const bool is_ending = polled[1].fd < 0 && polled[2].fd < 0;
    const auto longest_wait = std::clamp(std::max(command.time_limit, 0ms) - elapsed(), 0ms, 50ms);
    const std::chrono::nanoseconds wait = had_ended ? 0us : is_ending ? 200us : longest_wait;
    const timespec patience{0, wait.count()};
    const int ready = ppoll(polled.data(), polled.size(), &patience, nullptr);
    if (had_ended && ready == 0) break;
    if (ready > 0) {
      if (polled[0].revents != 0) send_some(polled[0], input);
      if (polled[1].revents != 0) receive_some(polled[1], outcome.output);
      if (polled[2].revents != 0) receive_some(polled[2], outcome.errors);
    }
    if (outcome.errors.size() > 2 * kept_error_bytes) {
      outcome.errors.erase(0, outcome.errors.size() - kept_error_bytes);
    }
    if (elapsed() >= command.time_limit) {
      outcome.timed_out = true;
      break;
    }
  }
  if (const auto status = child.status()) {
    if (WIFEXITED(*status)) outcome.exit_status = WEXITSTATUS(*status);
    if (WIFSIGNALED(*status)) outcome.signal = WTERMSIG(*status);
  }
  return outcome;
}

}  // namespace hilo
