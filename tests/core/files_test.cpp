#include "core/files.hpp"

#include "support/support.hpp"

namespace hilo::test {
namespace {

namespace fs = std::filesystem;

TEST(AtomicFile, KeepsTheEarlierFileUntilCommitted) {
  const TemporaryFolder folder;
  write_contents(folder / "out", "old");
  {
    AtomicFile abandoned(folder / "out");
    abandoned.write(as_bytes("new"));
  }
  EXPECT_EQ(file_contents(folder / "out"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);

  AtomicFile file(folder / "out");
  file.write(as_bytes("new"));
  file.commit();
  EXPECT_EQ(read_file(folder / "out").text(), "new");
}

TEST(AtomicFile, WritesThroughALinkAndKeepsTheMode) {
  const TemporaryFolder folder;
  write_contents(folder / "target", "old");
  fs::permissions(folder / "target", fs::perms::owner_all);
  fs::create_symlink("target", folder / "link");
  AtomicFile file(folder / "link");
  file.write(as_bytes("new"));
  file.commit();
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(file_contents(folder / "target"), "new");
  EXPECT_EQ(fs::status(folder / "target").permissions(), fs::perms::owner_all);
}

TEST(Files, SayWhatIsWrong) {
  const TemporaryFolder folder;
  EXPECT_TRUE(
      fails_with(ErrorCode::not_found, {"absent", "No such file"}, [&] { read_file(folder / "absent"); }));
  EXPECT_TRUE(fails_with(ErrorCode::io, {"directory"}, [&] { read_file(folder.path()); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"device"}, [] { read_file("/dev/zero"); }));
  EXPECT_TRUE(fails_with(ErrorCode::io, {"No space"}, [] { AtomicFile("/dev/full").write(as_bytes("x")); }));
}

}  // namespace
}  // namespace hilo::test
