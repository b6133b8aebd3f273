#include "iree/extension.hpp"

#include <array>
#include <mutex>

#include "iree/installation.hpp"
#include "iree/runtime.hpp"

namespace hilo::iree {
namespace {

// The package iree.runtime is passed over: it takes six times as long to import. The extension asks NumPy for
// a few classes when it loads, for conversions that Hilo never uses, so a stand-in does where there is none.
// A host's Python may have the extension already, or be of a release that needs its own copy. Two copies must
// never meet, so this one goes under the name that a later import would look for.
constexpr const char* loader = R"(
import importlib.machinery, importlib.util, sys

def load(folder, release):
    name = "iree._runtime_libs._runtime"
    spec = importlib.machinery.PathFinder.find_spec(name, [folder])
    if name in sys.modules or spec is None:
        try:
            version = importlib.import_module("iree._runtime_libs.version").VERSION
        except ImportError:
            version = release if name in sys.modules else "none"
        if not version.startswith(release):
            raise ImportError(
                f"this process runs Python {sys.version.split()[0]}, whose iree-base-runtime is {version}; "
                f"give it Hilo's with `pip install iree-base-runtime=={release}`")
        return importlib.import_module(name)
    lacks_numpy = importlib.util.find_spec("numpy") is None
    if lacks_numpy:
        sys.modules["numpy"] = type(sys)("numpy")
        sys.modules["numpy"].__getattr__ = lambda wanted: type(wanted, (), {})
    try:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    finally:
        if lacks_numpy:
            del sys.modules["numpy"]
    return sys.modules[name]
)";

const Extension* loaded = nullptr;

struct Status {
  std::string_view name;
  ErrorCode code;
};
constexpr auto statuses = std::to_array<Status>({{"INVALID_ARGUMENT; ", ErrorCode::invalid_argument},
                                                 {"NOT_FOUND; ", ErrorCode::not_found},
                                                 {"UNAVAILABLE; ", ErrorCode::not_found},
                                                 {"UNIMPLEMENTED; ", ErrorCode::unsupported},
                                                 {"INCOMPATIBLE; ", ErrorCode::unsupported},
                                                 {"RESOURCE_EXHAUSTED; ", ErrorCode::out_of_memory}});

}  // namespace

// Not call_once, which hangs after an exception with some C libraries.
void load_runtime(const std::filesystem::path& library) {
  static std::mutex mutex;
  static bool has_python = false;
  const std::lock_guard guard(mutex);
  if (loaded != nullptr) return;
  if (!has_python) python::start(library);
  has_python = true;
  in_context(formatted("loading {}", in_quotes(library.native())), [&] {
    const python::Lock lock;
    python::Object module = python::module_from(loader).call(
        "load", python::text(library.parent_path().native()), python::text(pinned_release()));
    module.call("disable_leak_checker");  // A host's Python may end while Hilo holds objects.
    python::Object instance = module.call("VmInstance");
    python::Object buffer_view_class = module.attribute("HalBufferView");
    loaded = new Extension{std::move(module), std::move(instance), std::move(buffer_view_class)};
  });
}

const Extension& extension() { return *loaded; }

// The text is like "Error invoking function: src/file.c:12: NOT_FOUND; words; \n[ 0] a frame".
Error from_status(const Error& raised) {
  if (raised.code() != ErrorCode::engine_failed) return raised;
  std::string_view words = raised.cause();
  words = trimmed(words.substr(0, words.find('\n')));
  if (words.ends_with(';') || words.ends_with(':')) words.remove_suffix(1);
  if (const auto source = words.find(".c:"); source != std::string_view::npos) {
    words.remove_prefix(std::min(words.find(' ', source), words.size() - 1) + 1);
  }
  for (const auto& [name, code] : statuses) {
    if (words.starts_with(name)) return {code, std::string(words.substr(name.size()))};
  }
  return {ErrorCode::engine_failed, std::string(words)};
}

}  // namespace hilo::iree
