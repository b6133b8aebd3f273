// The public transformations, on the CPU engine. The rules of single ops are tested against JAX.
#include <cmath>
#include <hilo/hilo.hpp>

#include "support/support.hpp"

namespace hilo::test {
namespace {

using Numbers = std::vector<double>;

Value vector(std::initializer_list<double> numbers) {
  return constant(Tensor::of<double>(numbers, {static_cast<std::int64_t>(numbers.size())}));
}

/// The elements of all leaves that `make` returns, in order.
template <class Make>
Numbers computed(const Make& make) {
  Numbers all;
  for (const Buffer& result : Device::open("xla:cpu").compile(trace(make))()) {
    const Tensor tensor = result.read().cast(DType::f64);
    for (const double number : tensor.values<double>()) all.push_back(number);
  }
  return all;
}

auto are(const Numbers& expected) { return testing::Pointwise(testing::DoubleNear(1e-12), expected); }

template <class Make>
testing::AssertionResult is_refused(std::initializer_list<std::string_view> words, const Make& make) {
  return fails_with(ErrorCode::invalid_argument, words, [&] { trace(make); });
}

Value cubes(const Value& x) { return sum(x * x * x); }

template <class T>
struct Affine {
  T w, b;
  HILO_FIELDS(w, b)
};

TEST(Grad, TakesTreesAndLeavesOtherArgumentsAlone) {
  const auto loss = [](const std::vector<Affine<Value>>& layers, Value x, const std::string& mode) {
    for (const auto& layer : layers) x = layer.w * x + layer.b;
    return mode == "sum" ? sum(x) : mean(x);
  };
  EXPECT_THAT(computed([&] {
                const std::vector<Affine<Value>> layers{{vector({2}), vector({1})},
                                                        {vector({3}), vector({0})}};
                return grad(loss)(layers, vector({1, 4}), "sum");
              }),
              are({15, 6, 12, 2}));
}

TEST(Grad, TakesSeveralArgumentsInTheOrderAsked) {
  const auto f = [](const Value& a, int power, const Value& b) { return sum(a * pow(b, power)); };
  EXPECT_THAT(computed([&] { return grad<2, 0>(f)(vector({5}), 2, vector({3})); }), are({30, 9}));
}

TEST(Grad, PassesOnFurtherResults) {
  const auto f = [](const Value& x) { return std::tuple(cubes(x), argmax(x), x * 2); };
  EXPECT_THAT(computed([&] { return value_and_grad(f)(vector({1, 2})); }), are({9, 1, 2, 4, 3, 12}));
}

TEST(Grad, NestsWithoutConfusingCapturedValues) {
  // d/dx (x * d/dy (x + y)) is 1, and d/dx (x * d/dy (x y)) is 2x.
  const auto added = [](const Value& x) { return x * grad([&](const Value& y) { return x + y; })(x); };
  const auto multiplied = [](const Value& x) { return x * grad([&](const Value& y) { return x * y; })(x); };
  EXPECT_THAT(
      computed([&] { return Values{grad(added)(3.0), grad(multiplied)(3.0), grad(grad(grad(cubes)))(3.0)}; }),
      are({1, 6, 6}));
}

TEST(Grad, IsZeroWhereItIsStopped) {
  const auto f = [](const Value& x, const Value&) { return sum(x * stop_gradient(x)); };
  EXPECT_THAT(computed([&] {
                const Value x = vector({2, 3});
                return std::tuple(grad<0, 1>(f)(x, x),
                                  grad([&](const Value& y) { return sum(vmap(f)(y, y)); })(x),
                                  grad(grad([&](const Value& y) { return f(y, y); }))(2.0));
              }),
              are({2, 3, 0, 0, 2, 3, 0}));
}

TEST(Grad, NamesTheCallThatIsWrong) {
  const auto same = [](const Value& x) { return x; };
  EXPECT_TRUE(is_refused({"transforms_test.cpp", "grad(2xf64)", "real scalar"},
                         [&] { return grad(same)(vector({1, 2})); }));
  EXPECT_TRUE(is_refused({"i32 has no gradient"}, [&] { return grad(same)(1); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"not tracing"}, [&] { grad(same)(Value()); }));
  EXPECT_TRUE(is_refused({"outside the function"}, [&] {
    Value leaked;
    grad([&](const Value& x) { return leaked = x * x; })(1.0);
    return leaked + 1;
  }));
}

TEST(Jvp, TakesOneArgumentOrATuple) {
  const auto f = [](const Value& a, const Value& b) { return std::pair(a * b, a > b); };
  EXPECT_THAT(computed([&] {
                return std::pair(jvp(cubes, 2.0, 10.0), jvp(f, std::tuple(3.0, 2.0), std::tuple(1.0, 10.0)));
              }),
              are({8, 120, 6, 1, 32, 0}));
  EXPECT_TRUE(is_refused({"tangent 0 is tensor<f32>"}, [] { return jvp(cubes, 2.0, 1.0F); }));
  EXPECT_TRUE(is_refused({"nested differently"}, [&] { return jvp(f, std::tuple(3.0, 2.0), 1.0); }));
}

TEST(Vjp, PullsBackManyTimesAndUnderVmap) {
  const auto f = [](const Value& x) { return x * flip(x) + x; };
  EXPECT_THAT(computed([&] {
                const auto [y, pull] = vjp(f, vector({2, 5}));
                return std::tuple(y, pull(vector({1, 0})), vmap(pull)(eye(2, DType::f64)));
              }),
              are({12, 15, 6, 2, 6, 2, 5, 3}));
}

TEST(Vjp, RefusesAPullbackFromAnotherTrace) {
  std::function<Value(const Value&)> kept;
  trace([&] {
    const auto [y, pull] = vjp(cubes, 2.0);
    kept = pull;
    return y;
  });
  EXPECT_TRUE(is_refused({"another trace"}, [&] { return kept(constant(1.0)); }));
  EXPECT_TRUE(is_refused({"cotangent 0 is"}, [] { return vjp(cubes, 2.0).second(vector({1})); }));
}

TEST(Vmap, PlacesTheAxes) {
  const auto f = [](const Affine<Value>& layer, const Value& x) {
    return std::pair(layer.w * x + layer.b, sum(layer.w));
  };
  EXPECT_THAT(computed([&] {
                const Value columns = reshape(vector({1, 2, 3, 4, 5, 6}), {2, 3});
                return vmap(f, {std::nullopt, -1}, {1, std::nullopt})(
                    Affine<Value>{vector({1, 10}), constant(0.5)}, columns);
              }),
              are({1.5, 2.5, 3.5, 40.5, 50.5, 60.5, 11}));
}

TEST(Vmap, GivesAGradientForEachExample) {
  const auto loss = [](const Value& w, const Value& x) { return square(w * x); };
  EXPECT_THAT(computed([&] { return vmap(grad(loss), {std::nullopt, 0})(3.0, vector({1, 2})); }),
              are({6, 24}));
}

TEST(Vmap, TakesAnEmptyBatch) {
  const Program program = trace(vmap(grad(cubes)), Type(DType::f32, {0, 3}));
  EXPECT_EQ(to_string(program.signature()), "(0x3xf32) -> (0x3xf32)");
}

TEST(Vmap, RefusesAxesThatDoNotFit) {
  const auto f = [](const Value& a, const Value& b) { return a + b; };
  EXPECT_TRUE(is_refused({"sizes 2 and 1"}, [&] { return vmap(f)(vector({1, 2}), vector({1})); }));
  EXPECT_TRUE(
      is_refused({"in_axes", "2 arguments"}, [&] { return vmap(f, {0, 0, 0})(vector({1}), vector({1})); }));
  EXPECT_TRUE(is_refused({"no argument is mapped"}, [&] { return vmap(f, {std::nullopt})(1, 2); }));
  EXPECT_TRUE(is_refused({"axis"}, [&] { return vmap(f)(1, 2); }));
  EXPECT_TRUE(is_refused({"varies along the batch"},
                         [&] { return vmap(f, {0}, {std::nullopt})(vector({1}), vector({1})); }));
}

/// Checks a function of two arguments whose value is a b, and whose rule claims the slopes (a b, 7).
template <class Function>
void expect_claimed_slopes(const Function& f) {
  const auto total = [&](const Value& a, const Value& b) { return sum(vmap(f, {0, std::nullopt})(a, b)); };
  EXPECT_THAT(computed([&] { return value_and_grad<0, 1>(f)(2.0, 3.0); }), are({6, 6, 7}));
  EXPECT_THAT(computed([&] { return jvp(f, std::tuple(2.0, 3.0), std::tuple(1.0, 10.0)); }), are({6, 76}));
  EXPECT_THAT(computed([&] { return grad<0, 1>(total)(vector({1, 2}), 3.0); }), are({3, 6, 14}));
  // The rule uses the result, which keeps its own rule at the next order.
  EXPECT_THAT(computed([&] { return grad<0, 1>(grad(f))(2.0, 3.0); }), are({6, 7}));
}

Value product(const Value& a, const Value& b) { return a * b; }

TEST(CustomJvp, ServesEveryTransformation) {
  expect_claimed_slopes(custom_jvp(product, [](const Value&, const Value&, const Value& y, const Value& da,
                                               const Value& db) { return y * da + 7 * db; }));
}

TEST(CustomVjp, ServesEveryTransformation) {
  expect_claimed_slopes(custom_vjp(product, [](const Value&, const Value&, const Value& y, const Value& dy) {
    return std::tuple(y * dy, 7 * dy);
  }));
}

TEST(CustomVjp, MayCaptureValuesThatAreNotDifferentiated) {
  const auto f = [](const Value& x, const Value& limit) {
    const auto clipped =
        custom_vjp([](const Value& y) { return y; },
                   [&](const Value&, const Value&, const Value& dy) { return clip(dy, -limit, limit); });
    return sum(square(clipped(x)));
  };
  EXPECT_THAT(computed([&] { return grad(f)(vector({1, -5}), sum(vector({1, 2}))); }), are({2, -3}));
  EXPECT_TRUE(is_refused({"Pass that value as an argument"}, [&] { return grad<1>(f)(vector({1}), 3.0); }));
}

TEST(CustomVjp, RefusesARuleOfTheWrongType) {
  const auto f = custom_vjp(cubes, [](const Value&, const Value&, const Value& dy) { return dy; });
  EXPECT_TRUE(is_refused({"custom_vjp", "cotangent 0 is tensor<f64>"}, [&] { return f(vector({1, 2})); }));
}

TEST(Training, SeesWeightsThatWereUpdatedInPlace) {
  const Device device = Device::open("xla:cpu");
  const Buffer x = device.upload(Tensor::parse("128x784xf32=1"));
  Buffer w = device.upload(Tensor::parse("784x512xf32=1"));
  const auto step = [](const Value& a, const Value& b) {
    const Value y = matmul(a, b);
    return std::pair(y, b + sign(sum(y)));  // The update follows the product, so it needs no copy.
  };
  const Executable run = device.compile(trace(step, x.type(), donate(w.type())));
  for (const float weight : {1.0F, 2.0F, 3.0F}) {
    const std::vector<Buffer> results = run(x, donate(w));
    EXPECT_EQ(results[0].to_vector<float>().back(), 784 * weight);
    w = results[1];
  }
}

TEST(Linalg, RunsOnTheEngine) {
  EXPECT_THAT(computed([] {
                const Value a = reshape(vector({4, 2, 2, 10}), {2, 2});
                return std::tuple(linalg::cholesky(a), linalg::solve(a, vector({8, 22})),
                                  grad(linalg::det)(a), linalg::eigvalsh(a), linalg::svdvals(-a));
              }),
              are({2, 0, 1, 3, 1, 2, 10, -2, -2, 4, 7 - std::sqrt(13), 7 + std::sqrt(13), 7 + std::sqrt(13),
                   7 - std::sqrt(13)}));
}

TEST(Linalg, FactorsEachMatrixOfABatch) {
  EXPECT_THAT(
      computed([] { return std::get<1>(linalg::qr(reshape(vector({3, 1, 4, 3, 0, 2, 5, 1}), {2, 2, 2}))); }),
      are({-5, -3, 0, 1, -5, -1, 0, -2}));
}

TEST(Linalg, RefusesWrongShapes) {
  EXPECT_TRUE(is_refused({"transforms_test.cpp", "inv(2x3xf32)", "square"},
                         [] { return linalg::inv(ones({2, 3})); }));
  EXPECT_TRUE(is_refused({"takes a matrix"}, [] { return linalg::svdvals(ones({2})); }));
  EXPECT_TRUE(is_refused({"2 rows", "has 3"}, [] { return linalg::solve(eye(2), ones({3})); }));
}

}  // namespace
}  // namespace hilo::test
