#include <random>

#include "core/files.hpp"
#include "formats/jax_export.hpp"
#include "support/support.hpp"

namespace hilo {
namespace {

namespace fs = std::filesystem;

class SharedExport : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const fs::path path = test::shared_dir() / "exports" / GetParam() / "program.jax";
    if (!fs::exists(path)) GTEST_SKIP() << path << " is absent";
    contents_ = test::file_contents(path);
  }

  std::string contents_;
};

// In memory of its exact size, so that a sanitizer sees a read past the end.
SharedBytes exactly(std::string_view contents) {
  const auto bytes = as_bytes(contents);
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  return {*copy, copy};
}

TEST_P(SharedExport, EveryTruncationIsKnownAndRefused) {
  const std::size_t without_padding = contents_.find_last_not_of('\0') + 2;
  for (std::size_t length = 0; length < without_padding; ++length) {
    const SharedBytes start = exactly(std::string_view(contents_).substr(0, length));
    ASSERT_EQ(looks_like_jax_export(start.span()), length >= 8) << length;
    ASSERT_TRUE(test::fails_with(ErrorCode::corrupt_data, {"truncated"}, [&] { read_jax_export(start); }))
        << length;
  }
}

TEST_P(SharedExport, AFlippedBitGivesAnErrorOrASoundExport) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string garbled = contents_;
    char& byte = garbled[random() % garbled.size()];
    byte = static_cast<char>(byte ^ (1 << random() % 8));
    try {
      const JaxExport exported = read_jax_export(exactly(garbled));
      ASSERT_FALSE(exported.platforms.empty());
      ASSERT_NE(garbled.find(exported.module.text()), std::string::npos);
      for (const std::size_t position : exported.kept_arguments)
        ASSERT_LT(position, exported.arguments.size());
    } catch (const Error& error) {
      ASSERT_THAT(error.code(), testing::AnyOf(ErrorCode::corrupt_data, ErrorCode::unsupported))
          << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_P(SharedExport, ReadsFromAnyAddress) {
  const SharedBytes shifted = SharedBytes(' ' + contents_).slice(1, contents_.size());
  EXPECT_EQ(read_jax_export(shifted).module.text(), read_jax_export(SharedBytes(contents_)).module.text());
}

INSTANTIATE_TEST_SUITE_P(Releases, SharedExport,
                         testing::Values("jax-0.4.38/pytrees", "jax-0.6.2/sharded_named", "jax-0.10.2/vjp",
                                         "jax-0.10.2/sharded_named", "jax-0.12.1/pytrees"));

TEST(LooksLikeJaxExport, TellsTheSharedFilesApart) {
  if (!fs::exists(test::shared_dir() / "exports")) GTEST_SKIP() << "the shared files are absent";
  for (const auto& entry : fs::recursive_directory_iterator(test::shared_dir() / "exports")) {
    if (!entry.is_regular_file()) continue;
    EXPECT_EQ(looks_like_jax_export(read_file(entry).span()), entry.path().extension() == ".jax") << entry;
  }
}

TEST(LooksLikeJaxExport, IsFalseForSafetensorsOfEveryHeaderLength) {
  for (std::size_t length = 2; length < 256; ++length) {
    const std::string file =
        static_cast<char>(length) + std::string(7, '\0') + "{}" + std::string(length - 2, ' ');
    EXPECT_FALSE(looks_like_jax_export(as_bytes(file))) << length;
  }
}

}  // namespace
}  // namespace hilo
