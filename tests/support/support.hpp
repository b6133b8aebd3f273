// What tests in several folders need.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <hilo/error.hpp>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace hilo::test {

/// Passes if `work` throws an Error with this code whose message holds every one of `words`.
testing::AssertionResult fails_with(ErrorCode code, std::initializer_list<std::string_view> words,
                                    const std::function<void()>& work);

/// A new, empty folder that goes away with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Sets or unsets an environment variable for the life of this object.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> earlier_;
};

std::string file_contents(const std::filesystem::path& path);
void write_contents(const std::filesystem::path& path, std::string_view contents);

std::filesystem::path source_dir();
std::filesystem::path build_dir();
/// The outside test inputs. A test that needs them skips where the folder does not exist.
std::filesystem::path shared_dir();

}  // namespace hilo::test
