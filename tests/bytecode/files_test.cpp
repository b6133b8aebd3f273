// The files that real releases wrote, whole and damaged.
#include <algorithm>
#include <array>
#include <set>

#include "formats/jax_export.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/op_table.hpp"
#include "support/support.hpp"

namespace hilo::ir {
namespace {

namespace fs = std::filesystem;
using test::fails_with;

SharedBytes contents(const fs::path& path) { return SharedBytes(test::file_contents(path)); }

/// Empty if the file reads. Anything but an Error escapes, and fails the test.
std::optional<ErrorCode> outcome(const SharedBytes& file) {
  try {
    read_bytecode(file);
    return std::nullopt;
  } catch (const Error& error) {
    return error.code();
  }
}

/// Between them: regions, Shardy, custom calls, and the oldest and the newest JAX.
constexpr std::array samples{"jax-0.10.2/sharded_shard_map", "jax-0.10.2/scan_while",
                             "jax-0.12.1/symbolic_batch", "jax-0.4.38/mlp"};

class BytecodeFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(releases)) GTEST_SKIP() << releases << " is absent";
  }

  SharedBytes module_of(std::string_view name) const {
    return read_jax_export(contents(exports / name / "program.jax")).module;
  }

  fs::path releases = test::shared_dir() / "stablehlo/bytecode";
  fs::path exports = test::shared_dir() / "exports";
};

TEST_F(BytecodeFiles, EveryReleaseReadsAndTogetherTheyHoldEveryOp) {
  std::set<OpKind> seen;
  for (const fs::path& path : fs::directory_iterator(releases)) {
    if (!path.filename().string().starts_with("every_op.")) continue;
    SCOPED_TRACE(path);
    const SharedBytes file = contents(path);
    std::string release = path.stem().extension().string().substr(1);
    std::ranges::replace(release, '_', '.');
    EXPECT_EQ(bytecode_version(file.span()), parse_version(release));
    walk(read_bytecode(file), [&](const Op& op) { seen.insert(op.kind()); });
  }
  EXPECT_FALSE(seen.contains(OpKind::unknown));
  for (const OpInfo& info : all_ops()) {
    EXPECT_TRUE(seen.contains(info.kind) || !info.name.starts_with("stablehlo.")) << info.name;
  }
}

TEST_F(BytecodeFiles, TheFileFromTheFutureIsUnsupported) {
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"vhlo.constant_v99", "2.0.0", "1.22.0"},
                         [&] { read_bytecode(contents(releases / "from_the_future.mlirbc")); }));
}

TEST_F(BytecodeFiles, TheModuleInEveryExportReads) {
  std::size_t count = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(exports)) {
    if (path.filename() != "program.jax") continue;
    SCOPED_TRACE(path);
    const JaxExport whole = read_jax_export(contents(path));
    for (const JaxExport* part = &whole; part != nullptr; part = part->vjp.get(), ++count) {
      EXPECT_EQ(read_bytecode(part->module).function("main").result_types().size(),
                part->results.size() + part->ordered_effects.size());
    }
  }
  EXPECT_GT(count, 44);
}

TEST_F(BytecodeFiles, ArgumentsKeepTheirNames) {
  const Module module = read_bytecode(module_of("jax-0.10.2/mlp"));
  const Region& body = module.function("main").body;
  EXPECT_EQ(body.argument(body.arguments().size() - 1)->location.name(), "x");
}

TEST_F(BytecodeFiles, EveryTruncationIsDamage) {
  for (const char* name : samples) {
    const SharedBytes file = module_of(name);
    ASSERT_EQ(outcome(file), std::nullopt) << name;
    for (std::size_t size = 0; size < file.size(); ++size) {
      // A copy, so that a sanitizer sees any read past the end.
      ASSERT_EQ(outcome(SharedBytes(std::string(file.text().substr(0, size)))), ErrorCode::corrupt_data)
          << name << " cut to " << size;
    }
  }
}

TEST_F(BytecodeFiles, AFlippedBitGivesAProgramOrADocumentedError) {
  std::set<std::optional<ErrorCode>> outcomes;
  for (const char* name : samples) {
    const std::string original(module_of(name).text());
    for (std::size_t bit = 0; bit < 8 * original.size(); bit += 3) {
      std::string flipped = original;
      flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
      outcomes.insert(outcome(SharedBytes(std::move(flipped))));
    }
  }
  EXPECT_THAT(outcomes, testing::UnorderedElementsAre(std::nullopt, ErrorCode::corrupt_data,
                                                      ErrorCode::invalid_argument, ErrorCode::unsupported));
}

}  // namespace
}  // namespace hilo::ir
