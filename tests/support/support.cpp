#include "support/support.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace hilo::test {
namespace {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

testing::AssertionResult fails_with(ErrorCode code, std::initializer_list<std::string_view> words,
                                    const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure() << "the code is " << to_string(error.code()) << ", for: " << message;
    }
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << word << "' is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "hilo-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ScopedVariable::ScopedVariable(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), earlier_(variable(name_)) {
  set_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, earlier_); }

std::string file_contents(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

void write_contents(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path.string());
}

// Outside CTest, the defaults suit a test program that runs from a preset's folder.
std::filesystem::path build_dir() {
  return variable("HILO_TEST_BUILD_DIR")
      .value_or(std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path());
}

std::filesystem::path source_dir() {
  return variable("HILO_TEST_SOURCE_DIR").value_or(build_dir() / "../..");
}

std::filesystem::path shared_dir() {
  return variable("HILO_TEST_SHARED_DIR").value_or(source_dir() / "../shared");
}

}  // namespace hilo::test
