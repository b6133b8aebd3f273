// Files that are put together by hand: the edges of the encodings, and each limit.
#include "bytecode/assembler.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/limits.hpp"
#include "support/support.hpp"

namespace hilo::ir {
namespace {

using namespace std::string_view_literals;
using test::Assembler;
using test::fails_with;
using test::varints;
using testing::ElementsAre;

// VHLO's codes for types.
constexpr std::uint64_t i1 = 0;
constexpr std::uint64_t f32 = 4;
constexpr std::uint64_t i4 = 10;
constexpr std::uint64_t i64 = 14;

class Assembled : public testing::Test {
 protected:
  std::string returning(std::uint64_t value) { return code.op({.name = "return_v1", .operands = {value}}); }

  /// A program that returns the result of one op, which takes the argument unless it is a constant.
  SharedBytes program(Assembler::Op op, std::uint64_t type) {
    if (op.name != "constant_v1") op.operands = {0};
    op.result_types = {type};
    return code.file(type, Assembler::region({type}, 2, {code.op(op), returning(1)}));
  }
  SharedBytes program(const Assembler::Op& op) { return program(op, vector); }

  SharedBytes constant(std::uint64_t type, std::string_view data) {
    return program({.name = "constant_v1", .properties = {code.add_tensor(type, data)}}, type);
  }

  static const Op& first_op(const Module& module) { return *module.function("main").body.first(); }
  static Elements elements(const SharedBytes& file) {
    return *first_op(read_bytecode(file)).result()->constant();
  }

  static testing::AssertionResult refused(const SharedBytes& file, ErrorCode error,
                                          std::initializer_list<std::string_view> words) {
    return fails_with(error, words, [&] { read_bytecode(file); });
  }

  Assembler code;
  std::uint64_t vector = code.add_tensor_type(f32, {2});
};

TEST_F(Assembled, TheHeaderGivesTheRelease) {
  code.producer = "StableHLO_v1.13.3";
  const SharedBytes file = program({.name = "abs_v1"});
  EXPECT_TRUE(is_bytecode(file.span()));
  EXPECT_EQ(bytecode_version(file.span()), (Version{1, 13, 3}));
  EXPECT_EQ(bytecode_version(file.span().first(12)), std::nullopt);
  code.producer = "MLIR22.0.0git";
  EXPECT_EQ(bytecode_version(program({.name = "abs_v1"}).span()), std::nullopt);
  EXPECT_FALSE(is_bytecode(as_bytes("module {}")));
  EXPECT_FALSE(is_bytecode({}));
  EXPECT_EQ(bytecode_version(as_bytes("module {}")), std::nullopt);
}

TEST_F(Assembled, ANewerReleaseReadsIfItHoldsNothingNew) {
  code.producer = "StableHLO_v3.1.0";
  EXPECT_TRUE(first_op(read_bytecode(program({.name = "abs_v1"}))).is(OpKind::abs));
}

TEST_F(Assembled, WhatIsNewIsUnsupportedAndNamed) {
  code.producer = "StableHLO_v3.1.0";
  const auto is_new = [](const SharedBytes& file, std::string_view what) {
    return refused(file, ErrorCode::unsupported, {what, "3.1.0", "1.22.0"});
  };
  EXPECT_TRUE(is_new(program({.name = "abs_v2"}), "vhlo.abs_v2"));
  EXPECT_TRUE(is_new(program({.name = "teleport_v1"}), "vhlo.teleport_v1"));
  const std::uint64_t attribute = code.add_attribute(Assembler::vhlo, varints({99}));
  EXPECT_TRUE(is_new(program({.name = "constant_v1", .properties = {attribute}}), "attribute 99"));
  EXPECT_TRUE(is_new(program({.name = "abs_v1"}, code.add_tensor_type(77, {})), "type 77"));
  EXPECT_TRUE(is_new(program({.name = "abs_v1"}, code.add_type(Assembler::other, varints({0}))), "other"));
  EXPECT_TRUE(is_new(program({.dialect = Assembler::other, .name = "op", .properties = {0}}), "other.op"));
  code.format = 7;
  EXPECT_TRUE(is_new(program({.name = "abs_v1"}), "version 7"));
  code.producer = "StableHLO_v1.0.0";
  EXPECT_TRUE(refused(program({.name = "abs_v1"}), ErrorCode::corrupt_data, {"version 7"}));
}

TEST_F(Assembled, AnOpOfAnotherDialectPassesThrough) {
  EXPECT_EQ(first_op(read_bytecode(program({.dialect = Assembler::other, .name = "op"}))).name(), "other.op");
}

TEST_F(Assembled, ALargeConstantSharesTheFileAndOutlivesIt) {
  SharedBytes file = constant(code.add_tensor_type(f32, {4096}), std::string(4096 * 4, 'x'));
  const Elements large = elements(file);
  EXPECT_EQ(large.bytes().owner(), file.owner());
  file = constant(vector, "12345678");
  EXPECT_NE(elements(file).bytes().owner(), file.owner());
  EXPECT_EQ(large.bytes().text(), std::string(4096 * 4, 'x'));
}

TEST_F(Assembled, BooleansArePackedOrNot) {
  const auto booleans = [&](std::int64_t count, std::string_view data) {
    return elements(constant(code.add_tensor_type(i1, {count}), data)).integers();
  };
  EXPECT_THAT(booleans(3, "\x05"), ElementsAre(1, 0, 1));
  EXPECT_THAT(booleans(3, "\x01"), ElementsAre(1, 0, 0));
  EXPECT_THAT(booleans(3, "\xff"), ElementsAre(1, 1, 1));
  EXPECT_THAT(booleans(3, "\x00\x01\x01"sv), ElementsAre(0, 1, 1));
  EXPECT_THAT(booleans(1, "\xff"), ElementsAre(1));
  EXPECT_THAT(booleans(9, "\x02\x01"), ElementsAre(0, 1, 0, 0, 0, 0, 0, 0, 1));
  EXPECT_EQ(booleans(20, "\xff"), Dims(20, 1));
  EXPECT_EQ(booleans(20, "\x01"), Dims(20, 1));
  EXPECT_EQ(booleans(20, "\x00"sv), Dims(20, 0));
  EXPECT_EQ(booleans(0, ""), Dims());
}

TEST_F(Assembled, NarrowElementsLoseTheBitsAboveThem) {
  EXPECT_EQ(elements(constant(code.add_tensor_type(i4, {2}), "\xf9\x03")).bytes().text(), "\x09\x03");
}

TEST_F(Assembled, ABadProgramIsInvalid) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(refused(constant(vector, "12345"), invalid, {"tensor<2xf32>", "8 bytes"}));
  EXPECT_TRUE(refused(program({.name = "add_v1"}), invalid, {"stablehlo.add", "operands"}));
  EXPECT_TRUE(refused(program({.name = "transpose_v1"}), invalid, {"stablehlo.transpose", "permutation"}));
  EXPECT_TRUE(refused(program({.name = "call_v1", .properties = {code.add_text(Assembler::vhlo, "main")}}),
                      invalid, {"recursive"}));
  EXPECT_TRUE(
      refused(code.file(code.add_tensor_type(f32, {3}), Assembler::region({vector}, 1, {returning(0)})),
              invalid, {"main", "tensor<3xf32>", "tensor<2xf32>"}));
}

TEST_F(Assembled, WhatHasNoTextIsRefused) {
  const auto with_metadata = [&](Assembler::Dialect dialect, const std::string& encoding) {
    const std::uint64_t metadata = code.add_attribute(dialect, encoding);
    return program(
        {.name = "abs_v1", .location = code.add_attribute(Assembler::builtin, varints({13, 0, metadata}))});
  };
  const std::uint64_t text = code.add_text(Assembler::builtin, "outer");
  EXPECT_TRUE(refused(with_metadata(Assembler::builtin, varints({5, text, 1, text})), ErrorCode::corrupt_data,
                      {"in place of a symbol"}));
  EXPECT_TRUE(
      refused(with_metadata(Assembler::vhlo, varints({21, 2, 4})), ErrorCode::unsupported, {"stands alone"}));
  code.visibility = "secret";
  EXPECT_TRUE(refused(program({.name = "abs_v1"}), ErrorCode::invalid_argument, {"secret"}));
  code.function_name = "";
  EXPECT_TRUE(refused(program({.name = "abs_v1"}), ErrorCode::invalid_argument, {"needs a name"}));
}

TEST_F(Assembled, BadReferencesAndCountsAreDamage) {
  constexpr ErrorCode damaged = ErrorCode::corrupt_data;
  constexpr std::uint64_t huge = std::uint64_t{1} << 62;
  const auto with_value = [&](std::uint64_t value) {
    return program({.name = "constant_v1", .properties = {value}});
  };
  EXPECT_TRUE(refused(with_value(huge), damaged, {"refers to attribute"}));
  EXPECT_TRUE(
      refused(with_value(code.add_attribute(Assembler::vhlo, varints({1, huge}))), damaged, {"items"}));
  EXPECT_TRUE(refused(with_value(code.add_attribute(Assembler::vhlo, varints({1, 1, code.next_attribute()}))),
                      damaged, {"contains itself"}));
  const std::uint64_t loop = code.add_attribute(Assembler::builtin, varints({10, 0, code.next_attribute()}));
  EXPECT_TRUE(refused(program({.name = "abs_v1", .location = loop}), damaged, {"contains itself"}));
  EXPECT_TRUE(
      refused(program({.name = "abs_v1"}, code.add_tensor_type(f32, {-1})), damaged, {"dimension of -1"}));
  EXPECT_TRUE(
      refused(code.file(vector, Assembler::region({vector}, 1, {returning(1)})), damaged, {"value 1"}));
  EXPECT_TRUE(
      refused(code.file(vector, Assembler::region({vector}, 2, {returning(0)})), damaged, {"1 value"}));
}

TEST_F(Assembled, RegionsNestUpToTheLimit) {
  const auto nested = [&](std::size_t depth) {
    std::vector<std::string> ops;
    for (std::size_t level = 1; level < depth; ++level) {
      ops = {code.op({.dialect = Assembler::other, .name = "op", .region = Assembler::region({}, 0, ops)})};
    }
    ops.push_back(returning(0));
    return code.file(vector, Assembler::region({vector}, 1, ops));
  };
  EXPECT_NO_THROW(read_bytecode(nested(limits::region_depth)));
  EXPECT_TRUE(refused(nested(limits::region_depth + 1), ErrorCode::invalid_argument, {"regions nest"}));
  EXPECT_TRUE(refused(nested(10'000), ErrorCode::invalid_argument, {"regions nest"}));
}

TEST_F(Assembled, DeepTypesAndAttributesAreRefused) {
  std::uint64_t type = vector;
  std::uint64_t list = code.add_text(Assembler::vhlo, "");
  for (int level = 0; level < 100'000; ++level) {
    type = code.add_type(Assembler::vhlo, varints({23, 1, type}));
    list = code.add_attribute(Assembler::vhlo, varints({1, 1, list}));
  }
  EXPECT_TRUE(refused(program({.name = "abs_v1"}, type), ErrorCode::invalid_argument, {"nests deeper"}));
  EXPECT_TRUE(refused(program({.name = "constant_v1", .properties = {list}}), ErrorCode::invalid_argument,
                      {"nests deeper"}));
}

TEST_F(Assembled, ADeepLocationIsCutShort) {
  const std::uint64_t name = code.add_text(Assembler::builtin, "frame");
  std::uint64_t location = 0;
  for (int level = 0; level < 100'000; ++level) {
    location = code.add_attribute(Assembler::builtin, varints({14, name, location}));
  }
  const Module module = read_bytecode(program({.name = "abs_v1", .location = location}));
  std::size_t depth = 0;
  for (const Location* inner = &first_op(module).location; *inner; inner = inner->children().data()) ++depth;
  EXPECT_EQ(depth, limits::location_depth);
}

TEST_F(Assembled, ALongProgramNeedsNoDeepStack) {
  constexpr std::uint64_t length = 100'000;
  std::vector<std::string> ops;
  ops.reserve(length + 1);
  for (std::uint64_t i = 0; i < length; ++i) {
    ops.push_back(code.op({.name = "abs_v1", .operands = {i}, .result_types = {vector}}));
  }
  ops.push_back(returning(length));
  const Module module = read_bytecode(code.file(vector, Assembler::region({vector}, length + 1, ops)));
  EXPECT_EQ(module.function("main").body.size(), length + 1);
}

TEST_F(Assembled, ASmallFileCannotStandForAVastProgram) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  const std::uint64_t splat =
      code.add_tensor(code.add_tensor_type(i64, {std::int64_t{1} << 50}), std::string(8, 0));
  EXPECT_TRUE(refused(program({.name = "transpose_v1", .properties = {splat}}), invalid, {"permutation"}));

  // A list that doubles at each level, as the metadata of a location, which is kept as text.
  const std::uint64_t long_text = code.add_text(Assembler::builtin, std::string(100'000, 'x'));
  std::uint64_t list = long_text;
  for (int level = 0; level < 20; ++level)
    list = code.add_attribute(Assembler::builtin, varints({0, 2, list, list}));
  const std::uint64_t fused = code.add_attribute(Assembler::builtin, varints({13, 0, list}));
  EXPECT_TRUE(refused(program({.name = "abs_v1", .location = fused}), invalid, {"expands"}));

  // Many locations, each with its own copy of a long path.
  std::string places = varints({12, 10'000});
  for (std::uint64_t line = 0; line < 10'000; ++line) {
    places += varints({code.add_attribute(Assembler::builtin, varints({11, long_text, line, 0}))});
  }
  EXPECT_TRUE(refused(program({.name = "abs_v1", .location = code.add_attribute(Assembler::builtin, places)}),
                      invalid, {"expands"}));

  // Many uses of a tuple that doubles at each level.
  std::uint64_t tuple = vector;
  for (int level = 0; level < 20; ++level)
    tuple = code.add_type(Assembler::vhlo, varints({23, 2, tuple, tuple}));
  const std::string uses = code.op({.name = "return_v1", .operands = std::vector<std::uint64_t>(1000, 0)});
  EXPECT_TRUE(refused(code.file(vector, Assembler::region({tuple}, 1, {uses})), invalid, {"expands"}));
}

}  // namespace
}  // namespace hilo::ir
