#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

bool is_refused(std::span<const std::byte> file) {
  try {
    Program::from_bytes(file);
    return false;
  } catch (const Error& error) {
    return error.code() == ErrorCode::corrupt_data || error.code() == ErrorCode::unsupported;
  }
}

TEST(Bundle, RunsWithoutCompiling) {
  const TemporaryFolder folder;
  const Executable original =
      cpu().compile(in_place_program(), {.xla = {{"xla_cpu_prefer_vector_width", 128}}});
  original.save(folder / "model.hilo");

  const Program program = Program::load(folder / "model.hilo");
  EXPECT_EQ(program.format(), ProgramFormat::bundle);
  ASSERT_EQ(program.precompiled().size(), 1);
  EXPECT_EQ(program.precompiled()[0].engine, "pjrt:cpu");
  EXPECT_FALSE(program.precompiled()[0].features.empty());

  const std::size_t compiles = cache_info().compiles;
  const Device other = Device::open("xla:cpu:2");
  const Executable loaded = other.compile(program, {.cache = false});
  EXPECT_EQ(cache_info().compiles, compiles);
  EXPECT_EQ(loaded.signature(), original.signature());
  EXPECT_EQ(loaded.fingerprint(), original.fingerprint());
  EXPECT_EQ(loaded.serialize(), original.serialize());
  EXPECT_EQ(loaded(upload(other, "4xf32=2"), donate(upload(other, "4xf32=3")))[1].to_vector<float>(),
            Floats(4, 6));
}

TEST(Bundle, OtherOptionsCompileTheProgramInside) {
  const Program program = Program::from_bytes(cpu().compile(add_program()).serialize());
  const std::size_t compiles = cache_info().compiles;
  const auto run = cpu().compile(program, {.xla = {{"xla_cpu_prefer_vector_width", 128}}, .cache = false});
  EXPECT_EQ(cache_info().compiles, compiles + 1);
  EXPECT_EQ(run(upload(cpu(), "4xf32=1"))[0].to_vector<float>(), Floats(4, 2));
}

TEST(Bundle, EveryAlteredByteIsNoticed) {
  std::vector<std::byte> file = cpu().compile(add_program()).serialize();
  for (std::size_t i = 0; i < file.size(); ++i) {
    const auto bit = static_cast<std::byte>(1U << (i % 8));
    file[i] ^= bit;
    ASSERT_TRUE(is_refused(file)) << "byte " << i;
    file[i] ^= bit;
  }
  EXPECT_FALSE(is_refused(file));
}

TEST(Bundle, EveryWrongLengthIsNoticed) {
  std::vector<std::byte> file = cpu().compile(add_program()).serialize();
  for (std::size_t size = 5; size < file.size(); size += 13)
    ASSERT_TRUE(is_refused(std::span(file).first(size)));
  EXPECT_TRUE(fails_with(ErrorCode::corrupt_data, {"'half'", "truncated"},
                         [&] { Program::from_bytes(std::span(file).first(file.size() / 2), "half"); }));
  file.emplace_back();
  EXPECT_TRUE(is_refused(file));
}

TEST(Bundle, ALaterFormatAsksForALaterRelease) {
  std::vector<std::byte> file = cpu().compile(add_program()).serialize();
  file[8] = std::byte{2};
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, {"format 2", "newer Hilo"}, [&] { Program::from_bytes(file); }));
}

TEST(Bundle, AFailedSaveLeavesNothing) {
  const TemporaryFolder folder;
  const Executable run = cpu().compile(add_program());
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"absent"}, [&] { run.save(folder / "absent/model.hilo"); }));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace hilo::test
