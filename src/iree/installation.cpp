#include "iree/installation.hpp"

#include "core/digest.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"

namespace hilo::iree {

std::string_view pinned_release() { return HILO_IREE_RELEASE; }

std::string Installation::build() const {
  constexpr std::string_view opening = "VERSION = \"";
  const SharedBytes file = read_file(runtime.parent_path() / "version.py");
  const std::size_t at = file.text().find(opening);
  std::string_view version = at == std::string_view::npos ? "" : file.text().substr(at + opening.size());
  version = version.substr(0, version.find_first_not_of("0123456789."));
  if (version != pinned_release()) {
    fail(ErrorCode::unsupported,
         "the runtime in {} is of IREE {}, and Hilo needs {}; get that with `hilo engines install iree`",
         in_quotes(runtime.parent_path().native()), in_quotes(version), pinned_release());
  }
  return digest_of(file.span());
}

}  // namespace hilo::iree
