#include "tracing.hpp"

namespace hilo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> names_of(const std::vector<Parameter>& parameters) {
  std::vector<std::string> names(parameters.size());
  std::ranges::transform(parameters, names.begin(), &Parameter::name);
  return names;
}

TEST(Trace, ReadsAsArithmetic) {
  const auto x = cpu().upload<float>({1, 2, 3, 4}, {2, 2});
  const auto loss = [](const Value& a) { return sum(matmul(a, a) + 1); };
  EXPECT_EQ(text_of(cpu().compile(trace(loss, x.type()))(x)), "58");
  EXPECT_EQ(text_of(cpu().compile(trace(grad(loss), x.type()))(x)), "[[7, 11], [9, 13]]");
}

TEST(Trace, HasEveryOperator) {
  const auto operators = [](const Value& a, const Value& b) {
    Value c = a;
    c += 5;
    c -= b;
    c *= 2;
    const Values whole{a + b, a - b, a * b, a % b, a & b, a | b, a ^ b, a << b, a >> 1, -a, ~a, c, 1 - a};
    c /= 4;
    const Values truths{a == b, a != b, a<b, a <= b, a> b, a >= b, a && 0, a || 0, !a};
    return Values{stack(whole), stack({a / b, c}), stack(truths)};
  };
  EXPECT_EQ(text_of(jit(operators)(-7, 2)),
            "[-5, -9, -14, 1, 0, -5, -5, -28, -4, 7, 6, -8, 8] [-3.5, -2] "
            "[false, true, true, true, false, false, false, true, false]");
}

TEST(Trace, IndexesAsNumPyDoes) {
  const auto parts = [](const Value& i) {
    const Value x = reshape(arange(6), {2, 3});
    return Values{x[1], x[{ellipsis, -1}], x[{i, Slice{.step = -2}, newaxis}], x[Slice{1}],
                  index_update(x, {Slice{}, i}, 10, Update::add)};
  };
  EXPECT_EQ(text_of(jit(parts)(1)), "[3, 4, 5] [2, 5] [[5], [3]] [[3, 4, 5]] [[0, 11, 2], [3, 14, 5]]");
}

TEST(Trace, GivesALoneNumberItsOwnType) {
  const auto lone = [](const Value& x) {
    return Values{constant(1), constant(1.0f), constant(1.0), where(x > 0, 1, 0.5f), x * 0.5, (x > 0) * 0.5f};
  };
  EXPECT_EQ(to_string(trace(lone, Type(DType::bf16)).signature()),
            "(bf16) -> (i32, f32, f64, f32, bf16, f32)");
}

TEST(Trace, NamesTheLeavesOfTrees) {
  using Model = std::vector<Layer<Value>>;
  const auto predict = [](Value h, const Model& layers, const std::optional<Value>& shift) {
    for (const auto& layer : layers) h = h * layer.w + layer.b;
    return std::map<std::string, Layer<Value>>{{"out", {shift ? h + *shift : h, max(h)}}};
  };
  const Buffer x = pair_of(1, 2);
  const std::vector<Layer<Buffer>> layers(2, {pair_of(2, 3), pair_of(1, 0)});
  const Program program = trace(predict, x, named("layers", layers), named("shift", std::optional<Type>()));
  const Signature signature = program.signature();
  EXPECT_THAT(names_of(signature.arguments),
              ElementsAre("arg0", "layers.0.w", "layers.0.b", "layers.1.w", "layers.1.b"));
  EXPECT_THAT(names_of(signature.results), ElementsAre("out.w", "out.b"));
  EXPECT_EQ(signature.argument_tree.children[1].children[1].kind, Tree::Kind::none);

  const Executable run = cpu().compile(program);
  EXPECT_EQ(text_of(run(leaves_of(std::tuple(x, layers)))), "[7, 18] 18");
  EXPECT_EQ(text_of(run(NamedArguments{{"arg0", x}, {"0.w", x}, {"0.b", x}, {"1.w", x}, {"1.b", x}})),
            "[3, 14] 14");

  const Program bundle = Program::from_bytes(run.serialize());
  EXPECT_EQ(bundle.signature(), signature);
  EXPECT_EQ(cpu().compile(bundle).signature(), signature);
  EXPECT_EQ(Program::from_text(program.to_text()).signature(), signature);
}

TEST(Trace, RefusesArgumentsThatItCannotName) {
  const auto first = [](const Value& a, const Value&) { return a; };
  EXPECT_TRUE(is_refused({"cannot follow"}, [&] { trace(first, named("a", pair_type), pair_type); }));
  EXPECT_TRUE(
      is_refused({"two arguments"}, [&] { trace(first, named("a", pair_type), named("a", pair_type)); }));
  EXPECT_TRUE(is_refused({"static shapes"}, [&] { trace(first, Type::parse("?xf32"), pair_type); }));
}

TEST(Trace, AliasesDonatedArgumentsToResults) {
  const auto step = [](const Layer<Value>& layer) {
    return std::tuple(sum(layer.w), layer.w + 1, layer.b + 1);
  };
  const Signature signature = trace(step, donate(Layer<Type>{pair_type, pair_type})).signature();
  EXPECT_EQ(signature.arguments[0].aliased_result, 1);
  EXPECT_EQ(signature.arguments[1].aliased_result, 2);
}

TEST(Trace, CopiesCapturedArraysAsTheyAreAtEachUse) {
  for (const std::int64_t size : {2, 1000}) {
    Tensor table = Tensor::zeros(Type(DType::i32, {size}));
    const Buffer resident = pair_of(1, 2);
    const Program program = trace([&] {
      const Value before = sum(table) + sum(table);
      table.mutable_values<int>()[1] = 5;
      return Values{before, sum(table), sum(resident)};
    });
    table.mutable_values<int>()[0] = 100;
    EXPECT_EQ(text_of(cpu().compile(program)()), "0 5 3");
  }
}

TEST(Trace, RecordsWhereEachOperationWasWritten) {
  const auto line = std::to_string(__LINE__ + 1);
  const std::string text = trace([](const Value& x) { return softmax(x); }, pair_type).to_text();
  EXPECT_THAT(text, HasSubstr("trace_test.cpp\":" + line));
  EXPECT_THAT(text, testing::Not(HasSubstr("nn.cpp")));
}

TEST(Trace, ScansInLinearWork) {
  const Program program = trace([](const Value& x) { return cumsum(x, 0)[-1]; }, Type(DType::i32, {200'000}));
  EXPECT_FALSE(program.info().op_counts.contains("stablehlo.reduce_window"));
  EXPECT_LE(program.info().op_counts.at("stablehlo.add"), 2 * 18);
  const std::vector<int> ones(200'000, 1);
  EXPECT_EQ(text_of(cpu().compile(program)(cpu().upload<int>(ones, {200'000}))), "200000");
}

TEST(Trace, KeepsPaddingOutOfTheGradientOfAWindow) {
  const auto peaks = [](const Value& x) {
    return sum(window_max(x, {.size = {2, 2}, .padding = {{1, 1}, {1, 1}}}));
  };
  EXPECT_EQ(text_of(jit(grad(peaks))(Tensor::of<float>({-1, -2, -3, -4}, {2, 2}))), "[[4, 2], [2, 1]]");
}

TEST(Control, CarriesTreesAndNumbers) {
  const auto loops = [](const Value& x) {
    const auto [count, grown] = while_loop(
        [](const auto& state) { return sum(state.second) < 20; },
        [](const auto& state) { return std::pair(state.first + 1, state.second * 2); }, std::pair(0, x));
    const auto layer = fori_loop(
        1, 4, [](const Value& i, const Layer<Value>& l) { return Layer<Value>{l.w + i, l.b * 2}; },
        Layer<Value>{x, x});
    const auto [total, partial] = scan(
        [](const Value& so_far, const Value& each) { return std::pair(so_far + each, so_far); }, 0.0f, x);
    return Values{
        count, grown, layer.w, layer.b, total, partial, map([](const Value& each) { return -each; }, x)};
  };
  EXPECT_EQ(text_of(jit(loops)(pair_of(1, 2))), "3 [8, 16] [7, 8] [8, 16] 3 [0, 1] [-1, -2]");
}

TEST(Control, BranchesAndReduces) {
  const auto branches = jit([](const Value& x, const Value& i) {
    const auto [a, b] = cond(i > 0, [&] { return std::pair(x, 1); }, [&] { return std::pair(-x, i); });
    const std::vector<std::function<Value()>> listed{[&] { return x * 10; }, [&] { return x * 20; }};
    return Values{a,
                  b,
                  switch_case(
                      i, [&] { return x[0]; }, [&] { return x[1]; }),
                  switch_case(i, listed),
                  reduce(x, 1, {}, multiply),
                  window_reduce(x, 0, {.size = {2}, .padding = Padding::same()}, add),
                  associative_scan(add, x)};
  });
  EXPECT_EQ(text_of(branches(pair_of(2, 3), 7)), "[2, 3] 1 3 [40, 60] 6 [5, 3] [2, 5]");
  EXPECT_EQ(text_of(branches(pair_of(2, 3), -7)), "[-2, -3] -7 2 [20, 30] 6 [5, 3] [2, 5]");
}

TEST(Trees, MapOverLeavesAndCheckTheirNesting) {
  using Numbers = std::map<std::string, Layer<std::vector<int>>>;
  const Numbers a{{"p", {{1, 2}, {3}}}};
  const auto halves = tree_map([](int x, int y) { return (x + y) / 4.0; }, a, a);
  EXPECT_THAT(halves.at("p").w, ElementsAre(0.5, 1));
  EXPECT_THAT(leaves_of(with_leaves(std::array{a, a}, std::vector{6, 5, 4, 3, 2, 1})[1]),
              ElementsAre(3, 2, 1));
  EXPECT_TRUE(is_refused({"at 'p.w'", "a list of 2 against a list of 1"},
                         [&] { tree_map(std::plus(), a, Numbers{{"p", {{1}, {2, 3}}}}); }));
  EXPECT_TRUE(is_refused({"3 arrays, not 1"}, [&] { with_leaves(a, std::vector{1}); }));

  struct Swapped {
    int first, second;
    HILO_FIELDS(second, first)
  };
  EXPECT_TRUE(is_refused({"order of their declaration"}, [] { leaves_of(Swapped{1, 2}); }));
}

}  // namespace
}  // namespace hilo::test
