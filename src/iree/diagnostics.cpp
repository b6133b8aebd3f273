#include "iree/diagnostics.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace hilo::iree {
namespace {

constexpr std::size_t most_lines = 3;
constexpr std::size_t longest_line = 600;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What LLVM's handler of fatal signals prints, since a host that ignores SIGCHLD gets no status.
bool is_crash_report(std::string_view line) {
  return line.starts_with("Please report issues") || line.starts_with("Stack dump") ||
         line.starts_with("PLEASE submit");
}

std::string first_words(std::string_view errors, std::string_view folder) {
  std::vector<std::string> all;
  for (const std::string_view line : split(errors, '\n')) {
    if (is_crash_report(line)) break;
    if (trimmed(line).empty()) continue;
    std::string& kept = all.emplace_back(trimmed(line).substr(0, longest_line));
    for (auto at = kept.find(folder); at != std::string::npos; at = kept.find(folder))
      kept.erase(at, folder.size());
  }
  const auto is_other = [](std::string_view line) { return !contains(line, "error: "); };
  if (!std::ranges::all_of(all, is_other)) std::erase_if(all, is_other);
  all.resize(std::min(all.size(), most_lines));
  return joined(all, "; ");
}

}  // namespace

bool lacks_a_symbol(const ChildOutcome& outcome) { return contains(outcome.errors, "undefined symbol"); }

bool refuses_flags(const ChildOutcome& outcome) {
  return outcome.errors.starts_with("iree-compile: ");  // So begins each complaint about the command line.
}

Error compiler_error(const ChildOutcome& outcome, std::string_view folder) {
  const std::string words = first_words(outcome.errors, folder);
  const bool has_crashed = outcome.signal ||
                           std::ranges::any_of(split(outcome.errors, '\n'), is_crash_report) ||
                           (!outcome.exit_status && words.empty());
  if (has_crashed) {
    return {ErrorCode::engine_crashed,
            formatted("IREE's compiler crashed on this program or its flags (its process {}){}{}",
                      outcome.describe_end(), words.empty() ? "" : ": ", words)};
  }
  if (words.empty()) {
    return {ErrorCode::engine_failed,
            formatted("IREE's compiler {} and wrote no module", outcome.describe_end())};
  }
  if (refuses_flags(outcome)) return {ErrorCode::invalid_argument, words};
  return {contains(words, "failed to legalize") ? ErrorCode::unsupported : ErrorCode::engine_failed,
          "IREE's compiler failed: " + words};
}

}  // namespace hilo::iree
