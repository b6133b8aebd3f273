#include "core/denormals.hpp"
#include "ir/limits.hpp"
#include "programs.hpp"

namespace hilo::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::int64_t> integers_of(std::string_view text) {
  return parse_attribute(text).as_dense().integers();
}

TEST(Text, ReadsWhatJaxlibCannot) {
  const Module module = read_text(program_text("beyond_jaxlib"));
  std::vector<const Op*> ops;
  for (const Op& op : module.function("main").body) ops.push_back(&op);
  const Quantization& per_axis = *ops[0]->result()->type().element().quantization();
  EXPECT_EQ(per_axis.axis, 0);
  EXPECT_EQ(per_axis.storage_min, -127);
  EXPECT_THAT(per_axis.scales, ElementsAre(0.5, 0.25));
  EXPECT_THAT(per_axis.zero_points, ElementsAre(1, 0));
  EXPECT_EQ(to_string(ops[2]->result()->type()), "tensor<2x!quant.uniform<u4:f32, 0.1:8>>");
  EXPECT_EQ(to_string(ops[3]->attribute("value")), "dense<[0.0, -0.5]> : tensor<2xf32>");
  EXPECT_EQ(ops[6]->attribute("tolerance").as_double(), 0.01);
  EXPECT_EQ(ops[8]->attribute("max_ulp_difference"), Attribute::integer(3, DType::u64));
  EXPECT_EQ(to_string(ops[15]->result()->type()), "i32");
  EXPECT_EQ(print(read_text(print(module))), print(module));
}

TEST(Text, TakesWindowsLineEndsAndAByteOrderMark) {
  const std::string plain = program_text("custom_forms");
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : plain) windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(print(read_text(windows)), print(read_text(plain)));
}

TEST(Text, ReadsHexBooleansInBothPackings) {
  const std::vector<std::int64_t> expected{1, 0, 1, 0, 0, 0, 0, 0, 0, 1};
  EXPECT_EQ(integers_of(R"(dense<"0x0502"> : tensor<10xi1>)"), expected);
  EXPECT_EQ(integers_of(R"(dense<"0x01000100000000000001"> : tensor<10xi1>)"), expected);
  EXPECT_EQ(integers_of(R"(dense<"0xFF"> : tensor<10xi1>)"), std::vector<std::int64_t>(10, 1));
  EXPECT_EQ(integers_of(R"(dense<"0x01"> : tensor<10xi1>)"), std::vector<std::int64_t>(10, 1));
  EXPECT_TRUE(test::fails_with(ErrorCode::unsupported, {"disagree"},
                               [] { integers_of(R"(dense<"0x01"> : tensor<3xi1>)"); }));
}

TEST(Text, RefusesEveryByteThatIsNoHexDigit) {
  for (int byte = 0; byte < 256; ++byte) {
    for (const std::size_t place : {0, 127, 199}) {
      std::string digits(200, '0');
      digits[place] = static_cast<char>(byte);
      const auto read = [&] { return integers_of("dense<\"0x" + digits + "\"> : tensor<100xui8>"); };
      if (std::isxdigit(byte) != 0) {
        EXPECT_EQ(read()[place / 2], std::stoi(digits.substr(place / 2 * 2, 2), nullptr, 16));
      } else {
        EXPECT_THROW(read(), Error) << byte;
      }
    }
  }
}

TEST(Text, AResourceIsDecodedOnceWhereverItStands) {
  const std::string blob = R"({-# dialect_resources: {builtin: {"w 1": "0x400000000102"}} #-})";
  const std::string function = main_with("", R"(
    %0 = stablehlo.constant {a.note = "{-# no"} dense_resource<"w 1"> : tensor<2xi8> // {-# no
    %1 = stablehlo.constant dense_resource<"w 1"> : tensor<i16>)");
  for (const std::string& text : {blob + function, function + blob}) {
    const Module module = read_text(text);
    const Op& first = *module.function("main").body.first();
    EXPECT_THAT(first.result()->constant()->integers(), ElementsAre(1, 2));
    EXPECT_EQ(first.result()->constant()->bytes().span().data(),
              first.next()->result()->constant()->bytes().span().data());
  }
  EXPECT_TRUE(is_refused(function, {"line 3", "no data", "w 1"}));
  EXPECT_TRUE(is_refused(main_with("", R"(stablehlo.constant dense_resource<"w 1"> : tensor<3xi16>)") + blob,
                         {"2 bytes", "takes 6"}));
}

TEST(Text, DenormalsSurviveOnAThreadThatFlushesThem) {
  const DenormalScope flushing(true);
  EXPECT_THAT(
      print(read_text(main_with("", "stablehlo.constant dense<[1.0e-45, -3.0e-40]> : tensor<2xf32>"))),
      HasSubstr("dense<[1.0e-45, -3.0e-40]>"));
}

TEST(Text, UpgradesListsThatWereOnceTensors) {
  const Module module = read_text(main_with("%x: tensor<2x3xf32>", R"(
    "stablehlo.transpose"(%x) {permutation = dense<[1, 0]> : tensor<2xi64>} : (tensor<2x3xf32>) -> tensor<3x2xf32>)"));
  EXPECT_EQ(module.function("main").body.first()->attribute("permutation"), Attribute::integers({1, 0}));
}

TEST(Text, LocationsCanBeLeftOut) {
  const Module module = read_text(program_text("locations"));
  EXPECT_EQ(module.function("main").body.argument(0)->location.name(), "x['w']");
  EXPECT_EQ(describe(*module.function("main").body.first()),
            "stablehlo.negate at line 4, column 10 ('jit(f)/neg' at model.py:12:4)");
  EXPECT_THAT(print(module, {.locations = false}), Not(HasSubstr("loc(")));
}

TEST(Text, GarbledTextIsRefusedWithItsPlace) {
  const auto refuses = [](std::string_view op, std::string_view place, std::string_view words) {
    return is_refused(main_with("%x: tensor<2xf32>", op), {place, words});
  };
  EXPECT_TRUE(refuses("%0 = stablehlo.abs %y : tensor<2xf32>", "line 2, column 20", "'%y' is not defined"));
  EXPECT_TRUE(refuses("%x = stablehlo.abs %x : tensor<2xf32>", "line 2, column 1", "defined twice"));
  EXPECT_TRUE(refuses("%0 = stablehlo.abs %x#1 : tensor<2xf32>", "line 2, column 20", "no result 1"));
  EXPECT_TRUE(refuses("%0:2 = stablehlo.abs %x : tensor<2xf32>", "line 2, column 1", "names for 2"));
  EXPECT_TRUE(
      refuses("%0 = stablehlo.abs %x : tensor<3xf32>", "line 2, column 6", "written as tensor<3xf32>"));
  EXPECT_TRUE(refuses("%0 = stablehlo.abs %x : tensor<2f32>", "line 2, column 33", "expected 'x'"));
  EXPECT_TRUE(refuses("%0 = stablehlo.abs %x : tensor<2xf32> loc(#no)", "line 2, column 43", "not defined"));
  EXPECT_TRUE(refuses("stablehlo.abs %x {a, a} : tensor<2xf32>", "line ", "given twice"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<[1, 2]> : tensor<3xi8>", "line 2, column 26", "needs 3"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<[[1]]> : tensor<1xi8>", "line 2, column 27", "deeper"));
  EXPECT_TRUE(
      refuses("stablehlo.constant dense<256> : tensor<i8>", "line 2, column 26", "does not fit in i8"));
  EXPECT_TRUE(
      refuses("stablehlo.constant dense<-1> : tensor<ui8>", "line 2, column 26", "does not fit in ui8"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<1.5> : tensor<i8>", "line 2, column 26", "an integer"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<> : tensor<2xi8>", "line 2", "takes 2 bytes"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<\"0x010203\"> : tensor<2xi8>", "line 2", "takes 2 bytes"));
  EXPECT_TRUE(refuses("stablehlo.constant dense<1> : tensor<?xi8>", "line 2", "not a static"));
  EXPECT_TRUE(
      is_refused("func.func @f() -> i1 { return }", {"line 1, column 1", "declares the results (i1)"}));
  EXPECT_TRUE(is_refused(repeated(main_with("", ""), 2), {"line 5, column 1", "defined twice"}));
  EXPECT_TRUE(is_refused("!a = !b.c<=", {"line 1, column 12", "the text ends"}));
  EXPECT_TRUE(is_refused("// nothing\n", {"the text ends"}));
  EXPECT_TRUE(is_refused("Hello, world", {"line 1, column 1", "expected an op"}));
  EXPECT_TRUE(is_refused(std::string("\0\1\2", 3), {"line 1, column 1", "expected an op"}));
}

TEST(Text, EveryTruncationIsRefusedAsInvalid) {
  for (const char* name : {"custom_forms", "shardy"}) {
    const std::string text = program_text(name);
    for (std::size_t length = 0; length < text.rfind('}'); ++length) {
      ASSERT_TRUE(is_refused(std::string_view(text).substr(0, length), {"line "}))
          << name << " cut at " << length;
    }
  }
}

TEST(Text, WhatANewerReleaseMayWriteIsUnsupported) {
  const auto is_unsupported = [](std::string_view op, std::string_view words) {
    return is_refused(main_with("%x: tensor<f32>", op), {"line 2", words}, ErrorCode::unsupported);
  };
  EXPECT_TRUE(is_unsupported("%0 = stablehlo.novel %x : tensor<f32>", "'stablehlo.novel'"));
  EXPECT_TRUE(is_unsupported("%0 = stablehlo.abs %x, novel = 1 : tensor<f32>", "keyword 'novel'"));
  EXPECT_TRUE(is_unsupported("\"a.b\"() {a = #stablehlo.dot<novel = [1]>} : () -> ()", "field 'novel'"));
  EXPECT_TRUE(is_unsupported("\"a.b\"() {a = #stablehlo<precision NOVEL>} : () -> ()", "'NOVEL'"));
  EXPECT_TRUE(is_unsupported(R"("a.b"() {"<properties>" = 1} : () -> ())", "for itself"));
  EXPECT_TRUE(is_unsupported("\"cf.br\"()[^next] : () -> ()", "branches"));
}

TEST(Limits, NestingIsRefusedBeforeItOverflowsTheStack) {
  constexpr std::size_t deep = 100'000;
  const auto regions = [](std::size_t depth) {
    return main_with("", repeated("\"a.b\"() ({", depth - 1) + repeated("}) : () -> ()", depth - 1));
  };
  EXPECT_NO_THROW(print(read_text(regions(limits::region_depth)).clone()));
  EXPECT_TRUE(is_refused(regions(limits::region_depth + 1), {"regions nest", "128"}));
  EXPECT_TRUE(is_refused(regions(deep), {"regions nest"}));
  for (const char* opening : {"[", "{a = ", "tuple<", "(", "tensor<", "complex<", "tensor<f32, ",
                              "#stablehlo.result_accuracy<mode = "}) {
    EXPECT_TRUE(is_refused("#a = " + repeated(opening, deep), {"nest deeper", "64"})) << opening;
  }
  EXPECT_TRUE(is_refused("#a = dense<" + repeated("[", deep) + "> : tensor<1xi8>", {"nest deeper"}));
  EXPECT_TRUE(is_refused("#a = #a.b" + repeated("<", deep), {"the text ends"}));
}

TEST(Limits, DeepLocationsAreCutShort) {
  constexpr std::size_t deep = 100'000;
  std::string text = main_with(
      "%x: i1 loc(#l100000), %y: i1 loc(" + repeated("\"n\"(", deep) + "unknown" + repeated(")", deep) + ")",
      "");
  text += "#l0 = loc(\"start\")\n";
  for (std::size_t i = 1; i <= deep; ++i) {
    const std::string previous = "#l" + std::to_string(i - 1);
    text.append("#l")
        .append(std::to_string(i))
        .append(" = loc(fused[")
        .append(previous)
        .append(", ")
        .append(previous) += "])\n";
  }
  EXPECT_LT(print(read_text(text)).size(), 100 * limits::location_depth);
}

TEST(Limits, AliasesCannotExplode) {
  for (const std::string_view opening : {"[", "#a.b<["}) {
    std::string text = "#a0 = \"" + repeated("x", 1000) + "\"\n";
    for (int i = 1; i < 30; ++i) {
      const std::string previous = "#a" + std::to_string(i - 1);
      text.append("#a")
          .append(std::to_string(i))
          .append(" = ")
          .append(opening)
          .append(previous)
          .append(", ")
          .append(previous);
      text += opening == "[" ? "]\n" : "]>\n";
    }
    EXPECT_TRUE(is_refused(text, {"aliases expand"}));
  }
}

TEST(Limits, SizesAreCheckedBeforeMemoryIsTaken) {
  EXPECT_TRUE(is_refused(main_with("%x: tensor<" + repeated("1x", 65) + "f32>", ""), {"rank of 65"}));
  EXPECT_TRUE(is_refused(main_with("%x: tensor<4294967296x4294967296xf32>", ""), {"past the limit"}));
  EXPECT_TRUE(is_refused(main_with("%x: tensor<99999999999999999999xf32>", ""), {"64 bits"}));
  EXPECT_TRUE(is_refused("#a = dense<[1]> : tensor<1000000000000000xi8>", {"this list has 1 item"}));
  EXPECT_TRUE(parse_attribute("dense<1> : tensor<1000000000000000xi8>").as_dense().is_splat());
}

TEST(Limits, LengthIsNotLimited) {
  constexpr int count = 100'000;
  std::string ops;
  for (int i = 0; i < count; ++i)
    ops += "%" + std::to_string(i + 1) + " = stablehlo.abs %" + std::to_string(i) + " : tensor<f32>\n";
  const Module copy = read_text(print(read_text(main_with("%0: tensor<f32>", ops)))).clone();
  EXPECT_EQ(copy.function("main").body.size(), count + 1);
}

}  // namespace
}  // namespace hilo::ir
