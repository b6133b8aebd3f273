#include <hilo/device.hpp>
#include <limits>
#include <random>

#include "core/text.hpp"
#include "ir/builder.hpp"
#include "programs.hpp"

namespace hilo::ir {
namespace {

using test::fails_with;
using testing::HasSubstr;
using testing::Not;

constexpr Version pinned{1, 13, 3};

/// The text for `target`, which must itself be a valid program.
std::string written_for(Version target, const std::string& text) {
  std::string written = print(read_text(text), {.target = target});
  read_text(written);
  return written;
}

testing::AssertionResult needs(Version since, Version target, std::string_view op, const std::string& text) {
  written_for(since, text);
  return fails_with(ErrorCode::unsupported, {op, to_string(since), to_string(target)},
                    [&] { written_for(target, text); });
}

Executable compiled(const Module& module) {
  return Device::open("xla:cpu").compile(Program::from_text(print(module, {.target = pinned})));
}

TEST(Version, IsThreeNumbers) {
  EXPECT_EQ(parse_version("1.13.3"), pinned);
  for (const char* text : {"", "1.13", "1.13.3.0", "1.x.3", "1.-1.0", "1.99999999999.0"})
    EXPECT_FALSE(parse_version(text)) << text;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"0.19.0", "0.9.0"},
                         [] { print(Module(), {.target = {0, 9, 0}}); }));
}

TEST(Version, DefaultsAreDroppedAndChoicesRefused) {
  const auto sine = [](std::string_view mode) {
    return main_with("%x: tensor<f32>",
                     formatted("stablehlo.sine %x {{result_accuracy = #stablehlo.result_accuracy<mode = "
                               "#stablehlo.result_accuracy_mode<{}>>}} : tensor<f32>",
                               mode));
  };
  EXPECT_THAT(written_for({1, 9, 0}, sine("DEFAULT")), Not(HasSubstr("accuracy")));
  EXPECT_TRUE(needs({1, 10, 0}, {1, 9, 0}, "stablehlo.sine at line 2", sine("HIGHEST")));

  const auto call = [](std::string_view tilings) {
    return main_with(
        "", formatted("stablehlo.custom_call @f() {{result_tilings = {}}} : () -> tensor<8xf32>", tilings));
  };
  EXPECT_THAT(written_for(pinned, call("[[]]")), Not(HasSubstr("tilings")));
  EXPECT_TRUE(needs({1, 18, 0}, pinned, "stablehlo.custom_call", call("[[dense<4> : tensor<1xindex>]]")));
}

TEST(Version, WhatCannotBeExpressedNamesTheOpAndBothVersions) {
  EXPECT_TRUE(
      needs({1, 8, 0}, {1, 7, 9}, "stablehlo.convert",
            main_with("%x: tensor<f32>", "stablehlo.convert %x : (tensor<f32>) -> tensor<f4E2M1FN>")));
  EXPECT_TRUE(needs({1, 2, 0}, {1, 1, 0}, "function 'main'", main_with("%x: tuple<tensor<ui2>>", "")));
  EXPECT_TRUE(
      needs({1, 15, 0}, pinned, "stablehlo.async_done",
            main_with("%x: !stablehlo.future<tensor<f32>>",
                      R"("stablehlo.async_done"(%x) : (!stablehlo.future<tensor<f32>>) -> tensor<f32>)")));
  EXPECT_TRUE(needs({1, 13, 7}, pinned, "sdy.sharded_to_unreduced", program_text("unreduced")));
  EXPECT_TRUE(needs({1, 13, 9}, pinned, "chlo.scan", program_text("custom_forms")));
  // An older Shardy would ignore the choice, and add.
  EXPECT_TRUE(needs(
      {1, 19, 0}, pinned, "sdy.all_reduce",
      main_with("%x: tensor<f32>", R"(sdy.all_reduce max {"x"} %x out_sharding=<@m, []> : tensor<f32>)")));
  EXPECT_TRUE(
      needs({1, 19, 0}, pinned, "function 'main'",
            main_with(R"(%x: tensor<f32> {sdy.sharding = #sdy.sharding<@m, [], unreduced=min{"x"}>})", "")));
}

TEST(Version, OlderSpellingsStandInAndTheModuleIsUntouched) {
  const Module module = read_text(main_with("%x: tensor<f32>", R"(
    %0 = stablehlo.tan %x {mhlo.sharding = "{replicated}"} : tensor<f32>
    %1 = stablehlo.custom_call @f(%0) {api_version = 4 : i32, backend_config = {n = 1}} : (tensor<f32>) -> tensor<f32>)"));
  const std::string before = print(module);
  const std::string old = print(module, {.target = {1, 0, 0}});
  EXPECT_THAT(old, HasSubstr(R"("chlo.tan"(%0) {mhlo.sharding = "{replicated}"})"));
  EXPECT_THAT(old, HasSubstr(R"({call_target_name = "f", mhlo.backend_config = {n = 1 : i64}})"));
  EXPECT_EQ(print(module), before);
}

TEST(PinnedPlugin, ReadsEveryFormThatIsPrintedForIt) {
  for (const char* name : {"custom_forms", "locations"}) {
    SCOPED_TRACE(name);
    Module module = read_text(program_text(name));
    walk(module, [](Op& op) {
      if (op.is(OpKind::chlo_scan)) op.erase();
    });
    module.erase_functions([](const Function& function) { return function.is_declaration(); });
    // XLA reads and verifies every function, and then compiles only what main uses.
    for (Function* function : module.functions()) function->visibility = "private";
    if (Function* entry = module.find_function("main")) module.rename(*entry, "unused");
    module.attributes = {};
    Builder builder = Builder::at_end(module.add_function("main").body);
    builder.create(OpKind::func_return, {builder.constant(Elements::filled(Type::tensor(DType::i32), 7))},
                   {});
    EXPECT_EQ(compiled(module)()[0].read().to_vector<std::int32_t>().at(0), 7) << name;
  }
}

/// XLA compiles few of Shardy's ops for one device. But its reader stops at the first fault, so reaching one
/// at the very end shows that it took the rest.
TEST(PinnedPlugin, ReadsEveryFormOfShardy) {
  const std::string text = print(read_text(program_text("shardy")), {.target = pinned}) + "last.line %0\n";
  EXPECT_THAT([&] { Device::open("xla:cpu").compile(Program::from_text(text)); },
              testing::ThrowsMessage<Error>(HasSubstr("custom op 'last.line'")));
}

TEST(PinnedPlugin, GetsBooleanConstantsOfAnyLengthRight) {
  for (const std::int64_t count : {3, 101, 70'001}) {
    std::mt19937 random(1);
    Dims flags(static_cast<std::size_t>(count));
    for (std::int64_t& flag : flags) flag = static_cast<std::int64_t>(random() % 2);
    Module module;
    Builder builder = Builder::at_end(module.add_function("main").body);
    Value* mask = builder.constant(Elements::of_integers(Type::tensor(DType::boolean, {count}), flags));
    builder.create(OpKind::func_return,
                   {builder.add(OpKind::convert, Type::tensor(DType::i64, {count}), {mask})}, {});
    EXPECT_EQ(compiled(module)()[0].read().to_vector<std::int64_t>(), flags);
  }
}

TEST(PinnedPlugin, RunsACompositeWithRegions) {
  const Module module = read_text(R"(
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.composite "a.negate" %x ({ stablehlo.return }) {decomposition = @negate} : (tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }
    func.func private @negate(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.negate %x : tensor<f32>
      return %0 : tensor<f32>
    })");
  const Buffer x = Device::open("xla:cpu").upload<float>({2}, {});
  EXPECT_EQ(compiled(module)(x)[0].read().to_vector<float>().at(0), -2);
}

template <class T>
void expect_high_products() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0, 1, static_cast<T>(-1), Limits::min(), Limits::max()};
  std::mt19937_64 random(2);
  while (values.size() < 24) values.push_back(static_cast<T>(random()));
  std::vector<T> left;
  std::vector<T> right;
  std::vector<T> expected;
  for (const T a : values) {
    for (const T b : values) {
      __extension__ using Wide = unsigned __int128;
      left.push_back(a);
      right.push_back(b);
      expected.push_back(static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b) >> 8 * sizeof(T)));
    }
  }
  const Dims dims{std::ssize(left)};
  const Module module =
      read_text(formatted("func.func @main(%a: {0}, %b: {0}) -> {0} {{ %0 = chlo.mulhi %a, %b : {0}, {0} -> "
                          "{0} return %0 : {0} }}",
                          Type::tensor(dtype_of<T>(), dims)));
  const Device device = Device::open("xla:cpu");
  const Buffer product = compiled(module)(device.upload<T>(left, dims), device.upload<T>(right, dims))[0];
  EXPECT_EQ(product.read().to_vector<T>(), expected);
}

TEST(PinnedPlugin, ComputesTheHighHalfOfAProduct) {
  expect_high_products<std::uint8_t>();
  expect_high_products<std::int16_t>();
  expect_high_products<std::int32_t>();
  expect_high_products<std::int64_t>();
  expect_high_products<std::uint64_t>();
}

}  // namespace
}  // namespace hilo::ir
