// Everything that the user sees: results on standard output, messages and progress on standard error.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace hilo::cli {

/// Call first. Afterwards messages reach the user wherever descriptor 2 is pointed, no file can take the
/// number of a closed standard stream, and a write that fails is an error and not a signal.
void set_up_console();

/// Writes to standard output. Throws if that is closed or full.
void print(std::string_view text);
/// Writes "hilo: `message`" to standard error, with control characters made harmless.
void report(std::string_view message) noexcept;

/// Keeps this process from showing progress, since another one does.
void hide_progress() noexcept;

/// Shows what is going on, and for how long, once that is more than a moment. Only a terminal gets it.
class Progress {
 public:
  explicit Progress(std::string activity);

 private:
  std::jthread painter_;
};

/// For work that reports its own progress: replaces the line that was last shown, on a terminal.
void show_progress(std::string_view line);
/// Erases that line, or what a Progress in a process that died may have left.
void erase_progress() noexcept;

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return std::move(text).str();
}

/// Escapes control characters other than `kept`, so that a name from a file stays on its line.
std::string printable(std::string_view text, std::string_view kept = {});
std::string in_quotes(std::string_view name);
/// "1 input", "2 inputs".
std::string counted(std::size_t count, std::string_view noun);
/// "512 B", "1.5 MiB".
std::string size_text(std::size_t bytes);
/// Lines of aligned columns, each cell made printable.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace hilo::cli
