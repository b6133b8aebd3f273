#include "passes/weights/split.hpp"

#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "passes/weights/expose.hpp"
#include "passes/weights/orient.hpp"
#include "support/support.hpp"

namespace hilo::passes {
namespace {

using Lines = std::vector<std::string>;

// The ops of `main` at any depth, without their dialect, constants and returns.
std::string ops_of(const ir::Module& module) {
  ir::verify(module);
  std::string names;
  ir::walk(module.function("main").body, [&](const ir::Op& op) {
    const std::string_view name = op.name().substr(op.name().find('.') + 1);
    if (name != "return" && name != "constant") names += (names.empty() ? "" : " ") + std::string(name);
  });
  return names;
}

/// The ops of each step and then of `main`, where '$' is a 4x4xf32, %w and %v are weights and %x is not.
Lines split(std::string body, WeightRules rules = {}, bool may_widen = true) {
  body = "func.func @main(%w: $, %v: $, %h: tensor<4x4xbf16>, %x: $) -> $ {" + body + "\n return %r : $ }";
  for (std::size_t at = 0; (at = body.find('$', at)) != std::string::npos;)
    body.replace(at, 1, "tensor<4x4xf32>");
  ir::Module module = ir::read_text(body);
  rules.is_weight = {true, true, true};
  expose_weights(module);
  orient_weights(module, rules, true);
  Lines lines;
  for (const WeightSplit::Step& step : split_weight_work(module, rules, may_widen).steps)
    lines.push_back(ops_of(step.module));
  lines.push_back(ops_of(module));
  return lines;
}

const std::string times_a = "\n%r = stablehlo.dot_general %x, %a, contracting_dims = [1] x [0] : ($, $) -> $";

TEST(Split, WorkOnWeightsAloneBecomesAStep) {
  EXPECT_EQ(split("%t = stablehlo.tanh %w : $\n %a = stablehlo.add %t, %v : $" + times_a),
            (Lines{"tanh add", "dot_general"}));
}

TEST(Split, WeightsInPyTorchsOrderAreTransposedOnce) {
  EXPECT_EQ(split("%r = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : ($, $) -> $"),
            (Lines{"transpose", "dot_general"}));
  EXPECT_EQ(split("%r = stablehlo.dot_general %w, %x, contracting_dims = [1] x [1] : ($, $) -> $"),
            Lines{"dot_general"});
}

TEST(Split, NothingIsStoredAtTheSizeOfAnActivation) {
  EXPECT_EQ(split(R"(
    %s = stablehlo.slice %w [0:1, 0:4] : ($) -> tensor<1x4xf32>
    %q = stablehlo.rsqrt %s : tensor<1x4xf32>
    %b = stablehlo.broadcast_in_dim %q, dims = [0, 1] : (tensor<1x4xf32>) -> $
    %e = stablehlo.exponential %b : $
    %r = stablehlo.add %x, %e : $)"),
            (Lines{"dynamic_slice rsqrt", "broadcast_in_dim exponential add"}));
}

TEST(Split, CheapWorkMovesOnlyIfItsUserReadsFromMemory) {
  const std::string widen = "%a = stablehlo.convert %h : (tensor<4x4xbf16>) -> $\n";
  EXPECT_EQ(split(widen + "%r = stablehlo.add %x, %a : $"), Lines{"convert add"});
  EXPECT_EQ(split(widen + times_a), (Lines{"convert", "dot_general"}));
  EXPECT_EQ(split(widen + times_a, {}, false), Lines{"convert dot_general"});
}

TEST(Split, CostlyWorkThatStepsShareRunsOnce) {
  EXPECT_EQ(split(R"(
    %p = stablehlo.dot_general %w, %v, contracting_dims = [1] x [0] : ($, $) -> $
    %a = stablehlo.tanh %p : $
    %b = stablehlo.sine %p : $
    %c = stablehlo.add %x, %a : $
    %r = stablehlo.multiply %c, %b : $)"),
            (Lines{"dot_general", "tanh", "sine", "add multiply"}));
}

TEST(Split, OnlyPureCallsOfStableTargetsMove) {
  const WeightRules rules{.is_stable_target = [](std::string_view target) { return target == "stable"; }};
  EXPECT_EQ(split("%a = stablehlo.custom_call @stable(%w) : ($) -> $" + times_a, rules),
            (Lines{"custom_call", "dot_general"}));
  EXPECT_EQ(split("%a = stablehlo.custom_call @other(%w) : ($) -> $" + times_a, rules),
            Lines{"custom_call dot_general"});
  EXPECT_EQ(
      split("%a = stablehlo.custom_call @stable(%w) {has_side_effect = true} : ($) -> $" + times_a, rules),
      Lines{"custom_call dot_general"});
}

// Three turns of state = state @ tanh(%w), with %w passed along as JAX does it.
std::string loop_from(const std::string& start) {
  return R"(
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %l:3 = stablehlo.while(%i = %zero, %m = %w, %s = )" +
         start + R"() : tensor<i32>, $, $
    cond {
      %three = stablehlo.constant dense<3> : tensor<i32>
      %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %one = stablehlo.constant dense<1> : tensor<i32>
      %j = stablehlo.add %i, %one : tensor<i32>
      %t = stablehlo.tanh %m : $
      %n = stablehlo.dot_general %s, %t, contracting_dims = [1] x [0] : ($, $) -> $
      stablehlo.return %j, %m, %n : tensor<i32>, $, $
    }
    %r = stablehlo.multiply %x, %l#2 : $)";
}

TEST(Split, WorkLeavesTheBodyOfALoop) {
  EXPECT_EQ(split(loop_from("%x")), (Lines{"tanh", "compare add dot_general while multiply"}));
}

TEST(Split, ALoopOverWeightsMovesUnlessItMustBeCancellable) {
  EXPECT_EQ(split(loop_from("%v")), (Lines{"compare add tanh dot_general while", "multiply"}));
  EXPECT_EQ(split(loop_from("%v"), {.runs_loops_early = false}),
            (Lines{"tanh", "compare add dot_general while multiply"}));
}

}  // namespace
}  // namespace hilo::passes
