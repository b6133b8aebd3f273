#include <hilo/program.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "runtime/access.hpp"
#include "runtime/program_state.hpp"

namespace hilo {
namespace {

SharedBytes checked_text(const SharedBytes& file) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string_view text = file.text();
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail(ErrorCode::invalid_argument, "the text is in UTF-16; save it as UTF-8");
  }
  const std::size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  if (trimmed(text.substr(start)).empty()) fail(ErrorCode::invalid_argument, "it is empty");
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "it is not StableHLO text or bytecode, nor a .hilo bundle");
  }
  return file.slice(start, file.size() - start);
}

Program program_from(const SharedBytes& file, std::string name) {
  detail::ProgramState state{std::move(name), ProgramFormat::bundle, {}};
  in_context(formatted("reading {}", in_quotes(state.name)), [&] {
    if (formats::looks_like_bundle(file.span())) {
      state.bundle = formats::read_bundle(file);
      if (state.bundle.program.empty()) {
        fail(ErrorCode::invalid_argument, "it is an entry of the cache, with no program; use `hilo compile`");
      }
    } else if (file.text().starts_with("ML\xefR")) {
      state.format = ProgramFormat::bytecode;
      state.bundle.program = file;
    } else {
      state.format = ProgramFormat::text;
      state.bundle.program = checked_text(file);
    }
  });
  return detail::Access::make<Program>(std::make_shared<detail::ProgramState>(std::move(state)));
}

}  // namespace

std::string_view to_string(ProgramFormat format) noexcept {
  switch (format) {
    case ProgramFormat::text:
      return "text";
    case ProgramFormat::bytecode:
      return "bytecode";
    case ProgramFormat::bundle:
      return "bundle";
  }
  return "unknown";
}

Program Program::load(const std::filesystem::path& path) { return program_from(read_file(path), path); }

Program Program::from_bytes(std::span<const std::byte> bytes, std::string name) {
  return from_text(as_text(bytes), std::move(name));
}

Program Program::from_text(std::string_view text, std::string name) {
  return program_from(SharedBytes(std::string(text)), std::move(name));
}

const std::string& Program::name() const noexcept { return state_->name; }
ProgramFormat Program::format() const noexcept { return state_->format; }

std::vector<Precompiled> Program::precompiled() const {
  std::vector<Precompiled> list;
  list.reserve(state_->bundle.executables.size());
  for (const auto& executable : state_->bundle.executables) list.push_back(executable.description);
  return list;
}

}  // namespace hilo
