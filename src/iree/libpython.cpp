#include "iree/libpython.hpp"

#include <dlfcn.h>

#include <clocale>
#include <string>
#include <vector>

#include "core/child_process.hpp"
#include "core/fail.hpp"
#include "core/folders.hpp"

namespace hilo::iree::python {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_with_stable_wheel = 12;
constexpr int newest_to_look_for = 19;

// "_runtime.cpython-311-x86_64-linux-gnu.so" is for one release, and "_runtime.abi3.so" for many.
std::vector<std::string> releases_for(const fs::path& extension) {
  constexpr std::string_view tag = ".cpython-3";
  const std::string name = extension.filename();
  if (const auto at = name.find(tag); at != std::string::npos) {
    const std::size_t minor = at + tag.size();
    return {"3." + name.substr(minor, name.find('-', minor) - minor)};
  }
  std::vector<std::string> releases;
  for (int minor = oldest_with_stable_wheel; minor <= newest_to_look_for; ++minor) {
    releases.push_back(formatted("3.{}", minor));
  }
  return releases;
}

// The extension has no library among its needs, and takes Python's symbols from the global scope.
void* open_globally(const fs::path& path) {
  return dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
}

// pyenv, uv and conda keep their libraries where the loader does not look.
std::vector<fs::path> library_folders_of(std::string_view program) {
  const auto python = find_program(program);
  if (!python) return {};
  const ChildOutcome answer =
      run_child({.program = *python,
                 .arguments = {"-I", "-c",
                               "import sys, sysconfig; print(sys.base_prefix + '/lib', "
                               "sysconfig.get_config_var('LIBDIR'), sep='\\n', end='')"},
                 .time_limit = std::chrono::minutes(1)});
  const auto lines = split(answer.output, '\n');
  return {lines.begin(), lines.end()};
}

template <class Type>
Type* symbol(void* library, const char* name) {
  return reinterpret_cast<Type*>(dlsym(library, name));
}

// Left to itself, Python takes the standard library of the first python3 on PATH, and exits if it finds none.
fs::path home_of(void* library) {
  const std::string_view version = symbol<const char*()>(library, "Py_GetVersion")();
  const std::string name = formatted("python{}", version.substr(0, version.find('.', 2)));
  Dl_info found{};
  dladdr(dlsym(library, "Py_GetVersion"), &found);
  std::error_code ignored;
  for (fs::path folder = fs::canonical(found.dli_fname, ignored); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char* lib : {"lib", "lib64"}) {
      if (fs::exists(folder / lib / name / "encodings", ignored)) return folder;
    }
  }
  fail(ErrorCode::not_found, "{} has no standard library beside it; install lib{}-stdlib or all of {}",
       in_quotes(found.dli_fname), name, name);
}

}  // namespace

void* open_library(const fs::path& extension) {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) return dlopen(nullptr, RTLD_NOW);
  const std::vector<std::string> releases = releases_for(extension);
  const auto open_in = [&](const fs::path& folder) -> void* {
    for (const std::string& release : releases) {
      if (void* library = open_globally(folder / formatted("libpython{}.so.1.0", release))) return library;
    }
    return nullptr;
  };
  if (void* library = open_in({})) return library;
  for (const std::string& program : {std::string("python3"), "python" + releases.front()}) {
    for (const fs::path& folder : library_folders_of(program)) {
      if (void* library = open_in(folder)) return library;
    }
  }
  fail(ErrorCode::not_found,
       "IREE's runtime needs the shared library of Python {0}{1}, and there is none on the loader's path or "
       "with the python3 on PATH. Install it (on Debian, the package libpython{0}), or add its folder to "
       "LD_LIBRARY_PATH",
       releases.front(), releases.size() > 1 ? " or later" : "");
}

// The structure that configures an interpreter changes with each release, so this uses the older means.
void initialize(void* library) {
  const fs::path home = home_of(library);
  for (const char* flag :
       {"Py_IsolatedFlag", "Py_IgnoreEnvironmentFlag", "Py_NoSiteFlag", "Py_DontWriteBytecodeFlag"}) {
    if (int* value = symbol<int>(library, flag)) *value = 1;
  }
  const std::string locale = std::setlocale(LC_CTYPE, nullptr);
  if (auto* set_home = symbol<void(const wchar_t*)>(library, "Py_SetPythonHome")) {
    set_home(symbol<wchar_t*(const char*, std::size_t*)>(library, "Py_DecodeLocale")(home.c_str(), nullptr));
  }
  symbol<void(int)>(library, "Py_InitializeEx")(0);
  std::setlocale(LC_CTYPE, locale.c_str());
}

}  // namespace hilo::iree::python
