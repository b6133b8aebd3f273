#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <hilo/api.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hilo {

namespace detail {
struct ProfilerState;
}

enum class Activity {
  compile,    ///< Reading, rewriting or compiling a program, or loading code that was compiled earlier.
  prepare,    ///< The work on bound weights that is done once.
  transfer,   ///< Moving an array to, from or between devices.
  run,        ///< One call. On an accelerator it ends when the work is queued.
  host_call,  ///< A kernel, a callback or a feed inside a run. Hilo's fused kernels are among them.
};

HILO_API std::string_view to_string(Activity activity) noexcept;

/// Something that Hilo did, on one thread.
struct Span {
  Activity activity = Activity::run;
  /// For a run, the program; for a host call, its target. The wording of the others may change.
  std::string name;
  /// For people. That of a host call has its types: "2x3xf32, 3xf32 -> 2xf32".
  std::string detail;
  /// Since the Profiler was made.
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
  /// The system's number for the thread.
  int thread = 0;
};

/// While it lives, records each Span of this process that starts and ends, on any thread and device. Several
/// may live at once, and each gets them all. With none, nothing is timed.
class HILO_API Profiler {
 public:
  /// It holds at most `capacity` spans, and drops further ones until they are taken.
  explicit Profiler(std::size_t capacity = 1'000'000);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// The spans that have ended since the last call, in order of their starts. Any thread may call it.
  std::vector<Span> take();
  /// How many have been dropped in all.
  std::size_t dropped() const;

 private:
  std::unique_ptr<detail::ProfilerState> state_;
};

/// Writes the JSON that Perfetto and chrome://tracing open. The file appears whole or not at all.
HILO_API void save_chrome_trace(const std::filesystem::path& path, std::span<const Span> spans);

}  // namespace hilo
