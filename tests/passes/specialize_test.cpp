// What exports from JAX do not reach: other producers' ops, the edges of the arithmetic, and errors.
#include "passes/specialize.hpp"

#include <thread>

#include "core/text.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "support/support.hpp"

namespace hilo::passes {
namespace {

using test::fails_with;
constexpr ErrorCode invalid = ErrorCode::invalid_argument;
constexpr ErrorCode unsupported = ErrorCode::unsupported;

KnownArgument type(std::string_view text) { return ir::Type::from(Type::parse(text)); }
KnownArgument value(std::int64_t number) {
  return ir::Elements::of_integers(ir::Type::tensor(DType::i32), Dims{number});
}

ir::Module specialized(std::string_view text, const std::vector<KnownArgument>& arguments) {
  ir::Module module = specialize(ir::read_text(text), "main", arguments);
  ir::verify(module);
  EXPECT_FALSE(needs_specializing(module));
  return module;
}

std::string results_of(const ir::Module& module) { return joined(module.function("main").result_types()); }

/// The length of an iota whose size is `%n`, which `body` computes from `%a` and `%b`.
std::int64_t size_from(std::string_view body, std::int64_t a, std::int64_t b,
                       std::string_view functions = "") {
  const std::string text = formatted(R"(
    !i = tensor<i32>
    !f = tensor<f32>
    func.func @main(%a: !i, %b: !i, %data: !i) -> tensor<?xi8> {{
      {}
      %shape = stablehlo.reshape %n : (!i) -> tensor<1xi32>
      %r = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi8> loc("model.py":12:4)
      return %r : tensor<?xi8>
    }} {})",
                                     body, functions);
  return specialized(text, {value(a), value(b), type("i32")}).function("main").result_types()[0].dim(0);
}

std::int64_t size_from_op(std::string_view op, std::int64_t a, std::int64_t b) {
  return size_from(formatted("%n = stablehlo.{} %a, %b : !i", op), a, b);
}

TEST(Specialize, EvaluatesIntegerOps) {
  EXPECT_EQ(size_from_op("divide", -7, -2), 3);
  EXPECT_EQ(size_from_op("remainder", 7, -4), 3);
  EXPECT_EQ(size_from_op("power", 3, 4), 81);
  EXPECT_EQ(size_from_op("power", -1, 2'000'000'000), 1);
  EXPECT_EQ(size_from_op("shift_left", 3, 4), 48);
  EXPECT_EQ(size_from_op("shift_right_logical", 50, 4), 3);
  EXPECT_EQ(size_from_op("xor", -6, -3), 7);
  EXPECT_EQ(size_from("%n = stablehlo.not %a : !i", -5, 0), 4);
}

TEST(Specialize, EvaluatesFloatsInTheirOwnPrecision) {
  constexpr std::string_view ceiling = R"(
    %x = stablehlo.convert %a : (!i) -> !f
    %y = stablehlo.convert %b : (!i) -> !f
    %q = stablehlo.divide %x, %y : !f
    %c = stablehlo.ceil %q : !f
    %n = stablehlo.convert %c : (!f) -> !i)";
  EXPECT_EQ(size_from(ceiling, 7, 2), 4);
  EXPECT_EQ(size_from(ceiling, (1 << 24) + 1, 1), 1 << 24);
}

TEST(Specialize, EvaluatesSmallArrays) {
  // [[a, 0, 1], [b, 0, 1]] is transposed, and the product of [a, b] taken.
  EXPECT_EQ(size_from(R"(
    %a1 = stablehlo.broadcast_in_dim %a, dims = [] : (!i) -> tensor<1x1xi32>
    %b1 = stablehlo.reshape %b : (!i) -> tensor<1x1xi32>
    %ab = stablehlo.concatenate %a1, %b1, dim = 0 : (tensor<1x1xi32>, tensor<1x1xi32>) -> tensor<2x1xi32>
    %i = stablehlo.iota dim = 1 : tensor<2x2xi32>
    %m = stablehlo.concatenate %ab, %i, dim = 1 : (tensor<2x1xi32>, tensor<2x2xi32>) -> tensor<2x3xi32>
    %t = stablehlo.transpose %m, dims = [1, 0] : (tensor<2x3xi32>) -> tensor<3x2xi32>
    %s = stablehlo.slice %t [0:3:2, 0:2] : (tensor<3x2xi32>) -> tensor<2x2xi32>
    %n = stablehlo.reduce(%s init: %a) applies stablehlo.multiply across dimensions = [0, 1]
        : (tensor<2x2xi32>, !i) -> !i)",
                      3, 5),
            45);
}

TEST(Specialize, RefusesSizesThatGoWrong) {
  EXPECT_TRUE(fails_with(invalid, {"dynamic_iota", "model.py:12:4", "[-1]", "negative"},
                         [] { size_from_op("subtract", 2, 3); }));
  EXPECT_TRUE(fails_with(invalid, {"overflows"}, [] { size_from_op("multiply", 65537, 65537); }));
  EXPECT_TRUE(fails_with(invalid, {"overflows"}, [] { size_from_op("power", 2, 2'000'000'000); }));
  EXPECT_TRUE(fails_with(invalid, {"overflows"}, [] { size_from_op("divide", -2147483648, -1); }));
  EXPECT_TRUE(fails_with(invalid, {"divides by zero"}, [] { size_from_op("remainder", 1, 0); }));
  EXPECT_TRUE(fails_with(unsupported, {"dynamic_iota", "depends on data"},
                         [] { size_from("%n = stablehlo.add %a, %data : !i", 1, 1); }));
}

TEST(Specialize, AllowsFlawedArithmeticThatNoSizeUses) {
  EXPECT_EQ(size_from(R"(
    %q = stablehlo.divide %a, %b : !i
    %p = stablehlo.compare GT, %a, %b : (!i, !i) -> tensor<i1>
    %n = stablehlo.select %p, %a, %q : tensor<i1>, !i)",
                      5, 0),
            5);
}

TEST(Specialize, FollowsValuesThroughCalls) {
  constexpr std::string_view callee = R"(
    func.func private @f(%x: !i, %y: !i, %data: !i) -> (!i, !i) {
      %q = stablehlo.divide %x, %y : !i
      return %q, %data : !i, !i
    })";
  constexpr std::string_view twice = R"(
    %m, %d = func.call @f(%a, %b, %data) : (!i, !i, !i) -> (!i, !i)
    %n, %e = func.call @f(%m, %b, %d) : (!i, !i, !i) -> (!i, !i))";
  EXPECT_EQ(size_from(twice, 50, 3, callee), 5);
  EXPECT_TRUE(fails_with(invalid, {"divides by zero"}, [&] { size_from(twice, 50, 0, callee); }));
}

TEST(Specialize, TakesTheLastBranchForAnIndexOutOfRange) {
  constexpr std::string_view choice = R"(
    %n = "stablehlo.case"(%a) ({ stablehlo.return %data : !i }, { stablehlo.return %a : !i },
                               { stablehlo.return %b : !i }) : (!i) -> !i)";
  EXPECT_EQ(size_from(choice, 1, 9), 1);
  EXPECT_EQ(size_from(choice, -1, 9), 9);
  EXPECT_EQ(size_from(choice, 3, 9), 9);
}

TEST(Specialize, KnowsOnlyTheLoopStateThatNeverChanges) {
  const auto loop = [](std::string_view results) {
    return formatted(R"({} = stablehlo.while(%i = %a, %limit = %b) : !i, !i cond {{
      %p = stablehlo.compare LT, %i, %limit : (!i, !i) -> tensor<i1>
      stablehlo.return %p : tensor<i1>
    }} do {{
      %next = stablehlo.add %i, %i : !i
      stablehlo.return %next, %limit : !i, !i
    }})",
                     results);
  };
  EXPECT_EQ(size_from(loop("%other, %n"), 1, 9), 9);
  EXPECT_TRUE(fails_with(unsupported, {"depends on data"}, [&] { size_from(loop("%n, %other"), 1, 9); }));
}

TEST(Specialize, RefusesShapesThatVaryAtRunTime) {
  EXPECT_TRUE(fails_with(unsupported, {"stablehlo.while", "tensor<2xf32>", "tensor<4xf32>"}, [] {
    specialized(R"(!v = tensor<?xf32>
      func.func @main(%x: !v, %p: tensor<i1>) -> !v {
        %r = stablehlo.while(%y = %x) : !v cond { stablehlo.return %p : tensor<i1> } do {
          %z = stablehlo.concatenate %y, %y, dim = 0 : (!v, !v) -> !v
          stablehlo.return %z : !v
        }
        return %r : !v
      })",
                {type("2xf32"), type("i1")});
  }));
  EXPECT_TRUE(fails_with(unsupported, {"stablehlo.if", "differ in shape"}, [] {
    specialized(R"(!v = tensor<?xf32>
      func.func @main(%x: !v, %y: !v, %p: tensor<i1>) -> !v {
        %r = "stablehlo.if"(%p) ({ stablehlo.return %x : !v }, { stablehlo.return %y : !v }) : (tensor<i1>) -> !v
        return %r : !v
      })",
                {type("2xf32"), type("3xf32"), type("i1")});
  }));
  EXPECT_TRUE(fails_with(unsupported, {"custom_call", "result 0", "tensor<?xf32>"}, [] {
    specialized(R"(func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
        %r = stablehlo.custom_call @unique(%x) : (tensor<?xf32>) -> tensor<?xf32>
        return %r : tensor<?xf32>
      })",
                {type("2xf32")});
  }));
}

TEST(Specialize, RefusesArgumentsThatContradictTheProgram) {
  const auto add = [](const std::vector<KnownArgument>& arguments) {
    return results_of(specialized(R"(!m = tensor<?x2xf32, #stablehlo.bounds<8, ?>>
      func.func @main(%x: !m, %y: !m) -> !m {
        %r = stablehlo.add %x, %y : !m
        return %r : !m
      })",
                                  arguments));
  };
  const KnownArgument good = type("3x2xf32");
  EXPECT_EQ(add({good, good}), "tensor<3x2xf32>");
  EXPECT_TRUE(fails_with(invalid, {"2 arguments", "not 1"}, [&] { add({good}); }));
  EXPECT_TRUE(
      fails_with(invalid, {"stablehlo.add", "3x2xf32", "4x2xf32"}, [&] { add({good, type("4x2xf32")}); }));
  for (const char* bad : {"3x3xf32", "3x2xf64", "3xf32", "9x2xf32", "?x2xf32"}) {
    EXPECT_TRUE(fails_with(invalid, {"argument 1", bad}, [&] { add({good, type(bad)}); }));
  }
}

TEST(Specialize, FormatsTheMessageOfAnAssertion) {
  constexpr std::string_view assertion = R"(
    %p = stablehlo.compare GE, %a, %b : (!i, !i) -> tensor<i1>
    stablehlo.custom_call @shape_assertion(%p, %a, %b)
        {error_message = "{1} > {0}, not {2} or {x} {", has_side_effect = true} : (tensor<i1>, !i, !i) -> ()
    %n = stablehlo.subtract %a, %b : !i)";
  EXPECT_EQ(size_from(assertion, 5, 4), 1);
  EXPECT_TRUE(fails_with(invalid, {"4 > -3, not {2} or {x} {"}, [&] { size_from(assertion, -3, 4); }));
}

TEST(Specialize, DropsShapeOperandsWithTheirLayouts) {
  const ir::Module module = specialized(R"(
    func.func @main(%x: tensor<?xf32>) -> tuple<tensor<?xf32>, tensor<?xi8>> {
      %shape = stablehlo.constant dense<5> : tensor<1xi32>
      %r = stablehlo.custom_call @f(%shape, %x, %shape) {
        indices_of_shape_operands = dense<[2, 0]> : tensor<2xi64>,
        operand_layouts = [dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>],
        output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 1,
                                                                  operand_tuple_indices = []>]
      } : (tensor<1xi32>, tensor<?xf32>, tensor<1xi32>) -> tuple<tensor<?xf32>, tensor<?xi8>>
      return %r : tuple<tensor<?xf32>, tensor<?xi8>>
    })",
                                        {type("5xf32")});
  EXPECT_EQ(results_of(module), "tuple<tensor<5xf32>, tensor<5xi8>>");
  const ir::Op& call = *module.function("main").body.first();
  EXPECT_EQ(call.operands().size(), 1);
  EXPECT_EQ(call.attribute("output_operand_aliases").as_list()[0]["operand_index"].as_integer(), 0);
}

TEST(Specialize, EvaluatesTheShapeDialect) {
  const ir::Module module = specialized(R"(!s = tensor<?xindex>
    func.func @main(%x: tensor<?x1xf32>, %y: tensor<?xf32>) -> (tensor<?x?xf32>, tensor<1xi64>) {
      %a = "shape.shape_of"(%x) : (tensor<?x1xf32>) -> !s
      %b = "shape.shape_of"(%y) : (tensor<?xf32>) -> !s
      %both = "shape.broadcast"(%a, %b) : (!s, !s) -> !s
      %shape = "tensor.cast"(%both) : (!s) -> tensor<2xindex>
      %r = stablehlo.dynamic_broadcast_in_dim %y, %shape, dims = [1] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %zero = "arith.constant"() {value = 0 : index} : () -> index
      %size = "tensor.dim"(%x, %zero) : (tensor<?x1xf32>, index) -> index
      %wide = "arith.index_cast"(%size) : (index) -> i64
      %sizes = "tensor.from_elements"(%wide) : (i64) -> tensor<1xi64>
      return %r, %sizes : tensor<?x?xf32>, tensor<1xi64>
    })",
                                        {type("3x1xf32"), type("5xf32")});
  EXPECT_EQ(results_of(module), "tensor<3x5xf32>, tensor<1xi64>");
  EXPECT_EQ(module.function("main").body.returned()[1]->constant()->integers(), Dims{3});
}

TEST(Specialize, SizesOpsThatJaxDoesNotWrite) {
  EXPECT_EQ(results_of(specialized(R"(!m = tensor<?x?xf32>
    func.func @main(%n: tensor<i32>, %x: !m, %i: tensor<?xi32>, %v: tensor<?xf32>) -> (!m, !m, !m, !m, tensor<?xf32>) {
      %a = "stablehlo.einsum"(%x, %x) {einsum_config = "ij,kj->ik"} : (!m, !m) -> !m
      %b = "stablehlo.torch_index_select"(%x, %i) {dim = 1 : i64, batch_dims = 0 : i64} : (!m, tensor<?xi32>) -> !m
      %c = "stablehlo.set_dimension_size"(%x, %n) {dimension = 1 : i64} : (!m, tensor<i32>) -> !m
      %d, %e = "chlo.scan"(%x, %v) ({
      ^bb0(%row: tensor<?xf32>, %sum: tensor<?xf32>):
        %next = stablehlo.add %row, %sum : tensor<?xf32>
        stablehlo.return %next, %next : tensor<?xf32>, tensor<?xf32>
      }) {dimension = 0 : i64} : (!m, tensor<?xf32>) -> (!m, tensor<?xf32>)
      return %a, %b, %c, %d, %e : !m, !m, !m, !m, tensor<?xf32>
    })",
                                   {value(2), type("3x5xf32"), type("7xi32"), type("5xf32")})),
            "tensor<3x3xf32>, tensor<3x7xf32>, tensor<3x2xf32>, tensor<3x5xf32>, tensor<5xf32>");
}

TEST(Specialize, SizesRaggedProducts) {
  const auto product = [](std::string_view numbers, std::string_view rhs, std::string_view result,
                          std::string_view actual) {
    const std::string text = formatted(R"(
      func.func @main(%x: tensor<?x?xf32>, %y: {1}, %groups: tensor<?xi32>) -> {2} {{
        %r = "chlo.ragged_dot"(%x, %y, %groups) {{ragged_dot_dimension_numbers = #chlo.ragged_dot<{0}>}}
            : (tensor<?x?xf32>, {1}, tensor<?xi32>) -> {2}
        return %r : {2}
      }})",
                                       numbers, rhs, result);
    return results_of(specialized(text, {type("5x4xf32"), type(actual), type("2xi32")}));
  };
  EXPECT_EQ(product("lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], "
                    "lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]",
                    "tensor<?x?x?xf32>", "tensor<?x?xf32>", "2x4x7xf32"),
            "tensor<5x7xf32>");
  EXPECT_EQ(
      product(
          "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [1]",
          "tensor<?x?xf32>", "tensor<?x?x?xf32>", "4x7xf32"),
      "tensor<2x5x7xf32>");
}

TEST(Specialize, KeepsTheOperandsOfACompositeButDimensionVariables) {
  const ir::Module module = specialized(R"(!i = tensor<i32>
    func.func @main(%b: !i, %n: !i, %x: tensor<?xf32>) -> tensor<?xf32> {
      %r = stablehlo.composite "my.op" %b, %n, %x {decomposition = @body} : (!i, !i, tensor<?xf32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    }
    func.func private @body(%b: !i {jax.global_constant = "b"}, %n: !i, %x: tensor<?xf32>) -> tensor<?xf32> {
      %r = "stablehlo.set_dimension_size"(%x, %n) {dimension = 0 : i64} : (tensor<?xf32>, !i) -> tensor<?xf32>
      return %r : tensor<?xf32>
    })",
                                        {value(5), value(2), type("5xf32")});
  EXPECT_EQ(results_of(module), "tensor<2xf32>");
  const ir::Op& composite = *module.function("main").body.returned()[0]->producer();
  EXPECT_EQ(composite.attribute("name").as_string(), "my.op");
  EXPECT_EQ(joined(ir::types_of(composite.operands())), "tensor<i32>, tensor<5xf32>");
}

/// Functions that each call the next, on their argument and then on what `second` makes of it.
std::string call_chain(int depth, std::string_view second) {
  std::string text = "!i = tensor<i32>\n";
  for (int i = 0; i < depth; ++i) {
    text += formatted(R"(func.func {}(%n: !i, %x: !i) -> !i {{
      %step = stablehlo.constant dense<{}> : !i
      %m = stablehlo.{} %n, %step : !i
      %y = call @f{}(%n, %x) : (!i, !i) -> !i
      %z = call @f{}(%m, %y) : (!i, !i) -> !i
      return %z : !i
    }})",
                      i == 0 ? "@main" : formatted("private @f{}", i), 1 << i % 30, second, i + 1, i + 1);
  }
  text += formatted("func.func private @f{}(%n: !i, %x: !i) -> !i {{", depth);
  for (int i = 0; i < 100; ++i) text += formatted(" %unused{} = stablehlo.negate %x : !i\n", i);
  return text + "return %x : !i }";
}

TEST(Specialize, SharesCopiesDownTheDeepestChainOfCalls) {
  EXPECT_EQ(specialized(call_chain(999, "minimum"), {value(0), type("i32")}).functions().size(), 1000);
}

TEST(Specialize, StopsWhenCopiesMultiply) {
  EXPECT_TRUE(
      fails_with(invalid, {"limit"}, [] { specialized(call_chain(30, "add"), {value(0), type("i32")}); }));
}

TEST(Specialize, KeepsOnlyTheFunctionsThatAreReached) {
  const ir::Module module = specialized(R"(!i = tensor<i32>
    func.func @main(%n: !i) -> !i {
      %a = call @helper(%n) : (!i) -> !i
      %b = call @outside(%a) : (!i) -> !i
      %c = stablehlo.custom_call @f(%b) {called_computations = [@helper]} : (!i) -> !i
      return %c : !i
    }
    func.func @helper(%n: !i) -> !i { return %n : !i }
    func.func private @outside(!i) -> !i
    func.func @unused(%x: tensor<?xf32>) { return })",
                                        {value(4)});
  std::vector<std::string> names;
  for (const ir::Function* function : module.functions()) {
    names.push_back(function->name());
    EXPECT_EQ(function->is_public(), function->name() == "main");
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("main", "helper", "outside"));
}

TEST(Specialize, OnlyReadsItsModule) {
  const ir::Module module = ir::read_text(call_chain(6, "add"));
  const std::vector arguments{value(0), type("i32")};
  const std::string before = ir::print(module);
  std::array<std::string, 4> texts;
  {
    std::vector<std::jthread> threads;
    threads.reserve(texts.size());
    for (std::string& text : texts)
      threads.emplace_back([&] { text = ir::print(specialize(module, "main", arguments)); });
  }
  EXPECT_THAT(texts, testing::Each(ir::print(specialize(module, "main", arguments))));
  EXPECT_EQ(ir::print(module), before);
}

TEST(NeedsSpecializing, SeesDynamicTypesOpsAndAssertions) {
  const auto needs = [](std::string_view argument, std::string_view op) {
    return needs_specializing(
        ir::read_text(formatted("func.func @main(%x: {}) {{ {} \n return }}", argument, op)));
  };
  EXPECT_FALSE(needs("tensor<1xi32>",
                     "%r = stablehlo.get_dimension_size %x, dim = 0 : (tensor<1xi32>) -> tensor<i32>"));
  EXPECT_TRUE(needs("tuple<tensor<?xi32>>", ""));
  EXPECT_TRUE(
      needs("tensor<1xi32>", "%r = stablehlo.dynamic_iota %x, dim = 0 : (tensor<1xi32>) -> tensor<4xi8>"));
  EXPECT_TRUE(needs("tensor<i1>", "stablehlo.custom_call @shape_assertion(%x) : (tensor<i1>) -> ()"));
}

}  // namespace
}  // namespace hilo::passes
