#include "passes/flatten_tuples.hpp"

#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "support/support.hpp"

namespace hilo::passes {
namespace {

std::string text_of(const ir::Module& module) { return ir::print(module, {.locations = false}); }

ir::Module flattened(std::string_view text) {
  ir::Module module = ir::read_text(text);
  flatten_tuples(module, "main");
  ir::verify(module);
  return module;
}

TEST(FlattenTuples, KeepsLeavesInOrderWithTheirAttributes) {
  const ir::Module module = flattened(R"(
    func.func @main(%t: tuple<tensor<i8>, tuple<tuple<>, tensor<f32>, !stablehlo.token>> loc("state"),
                    %x: tensor<2xf32> {tf.aliasing_output = 1 : i32} loc("x"))
        -> (tuple<tuple<>, tensor<f32>, !stablehlo.token> {jax.result_info = "r"}, tensor<2xf32>, tensor<i8>) {
      %inner = stablehlo.get_tuple_element %t[1] : (tuple<tensor<i8>, tuple<tuple<>, tensor<f32>, !stablehlo.token>>)
          -> tuple<tuple<>, tensor<f32>, !stablehlo.token>
      %i = stablehlo.get_tuple_element %t[0] : (tuple<tensor<i8>, tuple<tuple<>, tensor<f32>, !stablehlo.token>>)
          -> tensor<i8>
      return %inner, %x, %i : tuple<tuple<>, tensor<f32>, !stablehlo.token>, tensor<2xf32>, tensor<i8>
    })");
  EXPECT_EQ(text_of(module), text_of(ir::read_text(R"(
    func.func @main(%i: tensor<i8>, %f: tensor<f32>, %token: !stablehlo.token,
                    %x: tensor<2xf32> {tf.aliasing_output = 2 : i32})
        -> (tensor<f32> {jax.result_info = "r[1]"}, !stablehlo.token {jax.result_info = "r[2]"},
            tensor<2xf32>, tensor<i8>) {
      return %f, %token, %x, %i : tensor<f32>, !stablehlo.token, tensor<2xf32>, tensor<i8>
    })")));
  EXPECT_EQ(module.function("main").body.argument(1)->location.name(), "state[1][1]");
  EXPECT_EQ(module.function("main").body.argument(3)->location.name(), "x");
}

TEST(FlattenTuples, RebuildsTuplesThatOpsNeedAndLeavesCallersValid) {
  const ir::Module module = flattened(R"(
    func.func @main(%t: tuple<tensor<f32>>) -> tuple<tensor<f32>> {
      %r = stablehlo.custom_call @f(%t) : (tuple<tensor<f32>>) -> tuple<tensor<f32>>
      return %r : tuple<tensor<f32>>
    }
    func.func @caller(%t: tuple<tensor<f32>>) -> tuple<tensor<f32>> {
      %r = call @main(%t) : (tuple<tensor<f32>>) -> tuple<tensor<f32>>
      return %r : tuple<tensor<f32>>
    })");
  const ir::Types scalar{ir::Type::tensor(DType::f32)};
  EXPECT_EQ(module.function("main").argument_types(), scalar);
  EXPECT_EQ(module.function("main").result_types(), scalar);
  EXPECT_TRUE(module.function("caller").result_types()[0].is_tuple());
}

TEST(FlattenTuples, LeavesAFlatFunctionAlone) {
  constexpr std::string_view text = R"(
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %unused = stablehlo.tuple %x : tuple<tensor<f32>>
      return %x : tensor<f32>
    })";
  EXPECT_EQ(text_of(flattened(text)), text_of(ir::read_text(text)));
}

}  // namespace
}  // namespace hilo::passes
