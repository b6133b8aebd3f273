#include "ir/verifier.hpp"

#include "ir/limits.hpp"
#include "programs.hpp"

namespace hilo::ir {
namespace {

/// Functions f0 to f`last`, each of which calls the next; the last calls `final_callee` unless that is empty.
std::string chain_of_calls(std::size_t last, const std::string& final_callee) {
  std::string text;
  for (std::size_t i = 0; i <= last; ++i) {
    const std::string callee = i < last ? "f" + std::to_string(i + 1) : final_callee;
    text += "func.func @f" + std::to_string(i) + "() {\n";
    if (!callee.empty()) text += "call @" + callee + "() : () -> ()\n";
    text += "return }\n";
  }
  return text;
}

TEST(Verifier, NamesTheOpItsTypesAndItsPlace) {
  EXPECT_TRUE(is_refused(
      main_with(
          "%a: tensor<2xf32>, %b: tensor<3xf32>",
          R"(%0 = stablehlo.add %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xf32> loc("sum"("model.py":12:4)))"),
      {"'main'", "stablehlo.add at line 2, column 6", "model.py:12:4", "(tensor<2xf32>, tensor<3xf32>)"}));
}

TEST(Verifier, OneWrongDetailBreaksAValidProgram) {
  const std::string valid = program_text("custom_forms");
  const auto breaks = [&](std::string_view right, std::string_view wrong, std::string_view op) {
    std::string text = valid;
    return is_refused(text.replace(text.find(right), right.size(), wrong), {op, "its types are"});
  };
  EXPECT_TRUE(breaks("e8m10", "e0m10", "reduce_precision"));
  EXPECT_TRUE(breaks("2x3x4xui8", "2x3x2xui8", "bitcast_convert"));
  EXPECT_TRUE(breaks("k = 2", "k = 4", "top_k"));
  EXPECT_TRUE(breaks("iota dim = 1", "iota dim = 2", "iota"));
  EXPECT_TRUE(breaks("dims = [2, 0]", "dims = [1, 0]", "broadcast_in_dim"));
  EXPECT_TRUE(breaks("%x, dim = 0", "%x, dim = 1", "concatenate"));
  EXPECT_TRUE(breaks("0:6:4", "0:7:4", "slice"));
  EXPECT_TRUE(breaks("0:6:4", "0:6:0", "slice"));
  EXPECT_TRUE(breaks("sizes = [1, 2]", "sizes = [5, 2]", "dynamic_slice"));
  EXPECT_TRUE(breaks("interior = [1, 0]", "interior = [9223372036854775807, 0]", "pad"));
  EXPECT_TRUE(breaks("dims = [1, 0]", "dims = [1, 1]", "transpose"));
  EXPECT_TRUE(breaks("24xf32", "25xf32", "reshape"));
  EXPECT_TRUE(breaks("array<i64: 1, 6>", "array<i64: 2, 6>", "gather"));
  EXPECT_TRUE(breaks("update_window_dims = [1]", "update_window_dims = [0]", "scatter"));
  EXPECT_TRUE(breaks("[2] x [1]", "[2] x [0]", "dot_general"));
  EXPECT_TRUE(breaks("length = [4]", "length = [5]", "fft"));
  EXPECT_TRUE(breaks("stride = [2]", "stride = [1]", "convolution"));
  EXPECT_TRUE(breaks("feature_group_count = 1", "feature_group_count = 0", "convolution"));
  EXPECT_TRUE(breaks("across dimensions = [0]", "across dimensions = []", "reduce"));
  EXPECT_TRUE(breaks("%iterArg_0 : tensor<i1>", "%iterArg : tensor<f32>", "while"));
  EXPECT_TRUE(breaks("%3[1]", "%3[2]", "get_tuple_element"));
  EXPECT_TRUE(breaks("operand_index = 0", "operand_index = 1", "custom_call"));
  EXPECT_TRUE(breaks("result_layouts = [dense<> : tensor<0xindex>]",
                     "result_layouts = [dense<0> : tensor<1xindex>]", "custom_call"));
}

TEST(Verifier, AReducerMayChangeThePrecisionOfItsElementsButNotTheirKind) {
  const auto reduction = [](const std::string& element) {
    const std::string type = "tensor<" + element + ">";
    return main_with(
        "%x: tensor<4xf32>, %z: tensor<f32>",
        "stablehlo.reduce(%x init: %z) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> " + type +
            " reducer(%a: " + type + ", %b: " + type + ") { stablehlo.return %a : " + type + " }");
  };
  EXPECT_NO_THROW(read_text(reduction("f64")));
  EXPECT_NO_THROW(read_text(reduction("f16")));
  EXPECT_TRUE(is_refused(reduction("i64"), {"f32", "cannot be combined as i64"}));
}

TEST(Verifier, ChecksWhoTakesPartInACollective) {
  const auto collective = [](const std::string& op, const std::string& attribute) {
    return main_with("%x: tensor<f32>",
                     "\"stablehlo." + op + "\"(%x) {" + attribute + "} : (tensor<f32>) -> tensor<f32>");
  };
  EXPECT_NO_THROW(read_text(
      collective("collective_permute", "source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>")));
  EXPECT_TRUE(is_refused(
      collective("collective_permute", "source_target_pairs = dense<[[0, 1], [2, 1]]> : tensor<2x2xi64>"),
      {"device 1 twice"}));
  EXPECT_TRUE(is_refused(
      collective("collective_broadcast", "replica_groups = dense<0> : tensor<1000000x1000000xi64>"),
      {"device 0 twice"}));
  EXPECT_TRUE(is_refused(collective("collective_broadcast", "replica_groups = dense<0> : tensor<1xi64>"),
                         {"rank 2"}));
}

TEST(Verifier, CallsMustMatchAFunction) {
  EXPECT_TRUE(is_refused(chain_of_calls(0, "absent"), {"no function named 'absent'"}));
  EXPECT_TRUE(is_refused(chain_of_calls(0, "main") + main_with("%x: tensor<f32>", ""),
                         {"has the type (tensor<f32>) -> ()"}));
  EXPECT_TRUE(is_refused("func.func @main()", {"no body"}));
}

TEST(Verifier, RefusesRecursionOfAnyLength) {
  for (const std::size_t last : {0, 1, 20'000})
    EXPECT_TRUE(is_refused(chain_of_calls(last, "f0"), {"recursive"}));
  EXPECT_TRUE(is_refused(main_with("", R"(stablehlo.composite "a.b" {decomposition = @main} : () -> ())"),
                         {"recursive"}));
  EXPECT_TRUE(is_refused(
      main_with("", "stablehlo.custom_call @a() {called_computations = [@main]} : () -> ()"), {"recursive"}));
}

TEST(Verifier, LimitsTheDepthOfCalls) {
  EXPECT_NO_THROW(read_text(chain_of_calls(limits::call_depth - 1, "")));
  EXPECT_TRUE(is_refused(chain_of_calls(limits::call_depth, ""), {"nest deeper", "1000"}));
}

TEST(Verifier, ValuesMustComeBeforeTheirUses) {
  Module module = read_text(main_with(
      "%x: tensor<f32>", "%0 = stablehlo.abs %x : tensor<f32> %1 = stablehlo.abs %0 : tensor<f32>"));
  Region& body = module.function("main").body;
  body.insert(body.first(), body.first()->next()->detach());
  EXPECT_TRUE(test::fails_with(ErrorCode::invalid_argument, {"not defined before"}, [&] { verify(module); }));
  EXPECT_TRUE(is_refused(main_with("", "return"), {"ops follow it"}));
}

}  // namespace
}  // namespace hilo::ir
