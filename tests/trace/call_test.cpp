#include "tracing.hpp"

namespace hilo::test {
namespace {

TEST(Call, TakesInAProgramWithItsFunctions) {
  const Program program = Program::from_text(R"(
      func.func @main(%x: tensor<?xf32>, %k: tensor<f32>) -> (tensor<?xf32>, tensor<f32>) {
        %0 = call @helper(%x) : (tensor<?xf32>) -> tensor<?xf32>
        return %0, %k : tensor<?xf32>, tensor<f32>
      }
      func.func @helper(%x: tensor<?xf32>) -> tensor<?xf32> {
        %0 = stablehlo.add %x, %x : tensor<?xf32>
        return %0 : tensor<?xf32>
      })");
  const Program inner =
      trace([&](const Value& x) { return call(program, {x}, {"helper"}); }, donate(pair_type));
  const auto outer = [&](const Value& x) {
    const Values once = call(program, {x, 5});
    return Values{call(program, {once[0], 0})[0], once[1], call(program, {ones({3}), 0})[0],
                  call(inner, {x})[0]};
  };
  EXPECT_EQ(text_of(jit(outer)(pair_of(1, 2))), "[4, 8] 5 [2, 2, 2] [2, 4]");

  const auto calling = [&](const Operands& arguments) { trace([&] { return call(program, arguments); }); };
  EXPECT_TRUE(is_refused({"call_test.cpp", "takes 2 arguments"}, [&] { calling({1}); }));
  EXPECT_TRUE(is_refused({"call(1, 2)", "expected ?xf32, but got f32"}, [&] { calling({1, 2}); }));
}

TEST(Call, GivesWhatJaxGaveForAnExport) {
  const auto exports = shared_dir() / "exports/jax-0.10.2";
  if (!exists(exports)) GTEST_SKIP() << exports << " is absent";
  for (const char* name :
       {"multi_platform", "symbolic_expressions", "unused_argument", "vjp", "donated_cache"}) {
    SCOPED_TRACE(name);
    const Program program = Program::load(exports / name / "program.jax");
    const auto array = [&](const std::string& stem, std::size_t i) {
      return load_array(exports / name / (stem + std::to_string(i) + ".npy"));
    };
    std::vector<Tensor> inputs;
    while (inputs.size() < program.signature().arguments.size())
      inputs.push_back(array("input_", inputs.size()));
    const auto results = jit([&](const Values& arguments) { return call(program, arguments); })(inputs);
    ASSERT_EQ(results.size(), program.signature().results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_EQ(describe_mismatch(results[i].read(), array("expected_", i)), std::nullopt);
    }
  }
}

}  // namespace
}  // namespace hilo::test
