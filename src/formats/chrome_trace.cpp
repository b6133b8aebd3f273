// Spans as "complete" events of the Trace Event Format, whose times are in microseconds.

#include <unistd.h>

#include <hilo/profile.hpp>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace hilo {
namespace {

// A name that is not UTF-8 gets replacement characters.
std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

double microseconds(std::chrono::nanoseconds time) { return static_cast<double>(time.count()) / 1000; }

}  // namespace

void save_chrome_trace(const std::filesystem::path& path, std::span<const Span> spans) {
  const int process = getpid();
  std::string text = R"({"traceEvents": [)";
  for (const Span& span : spans) {
    text += &span == spans.data() ? "\n" : ",\n";
    text += formatted(R"({{"ph": "X", "cat": "{}", "name": {}, "args": {{"detail": {}}}, )", span.activity,
                      json_string(span.name), json_string(span.detail));
    text += formatted(R"("ts": {:.3f}, "dur": {:.3f}, "pid": {}, "tid": {}}})", microseconds(span.start),
                      microseconds(span.duration), process, span.thread);
  }
  text += "\n]}\n";
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace hilo
