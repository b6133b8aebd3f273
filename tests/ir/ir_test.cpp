#include "ir/builder.hpp"
#include "ir/op_table.hpp"
#include "ir/verifier.hpp"
#include "programs.hpp"

namespace hilo::ir {
namespace {

using test::fails_with;
using testing::ElementsAre;

std::vector<std::string_view> names_in(const Region& region) {
  std::vector<std::string_view> names;
  for (const Op& op : region) names.push_back(op.name());
  return names;
}

TEST(OpTable, HasOneEntryForEachKind) {
  ASSERT_EQ(all_ops().size(), static_cast<std::size_t>(OpKind::unrealized_conversion_cast));
  for (const OpInfo& info : all_ops()) {
    EXPECT_EQ(&op_info(info.kind), &info) << info.name;
    EXPECT_EQ(find_op(info.name), info.kind) << info.name;
  }
  EXPECT_EQ(find_op("stablehlo.novel"), OpKind::unknown);
}

TEST(Types, CompareByStructureAndRefine) {
  EXPECT_EQ(parse_type("tuple<tensor<2x?xf32>, !stablehlo.token>"),
            Type::tuple({Type::tensor(DType::f32, {2, dynamic}), Type::token()}));
  EXPECT_NE(parse_type("tensor<2xi8>"), parse_type("tensor<2xui8>"));
  EXPECT_EQ(
      refined(parse_type("tensor<?x?x3xf32>"), parse_type("tensor<2x?x?xi1, #stablehlo.bounds<?, 8, 4>>")),
      parse_type("tensor<2x?x3xf32, #stablehlo.type_extensions<bounds = [?, 8, ?]>>"));
  EXPECT_FALSE(shapes_compatible(parse_type("tensor<2x?xf32>"), parse_type("tensor<3x?xf32>")));
}

TEST(Elements, ASplatEqualsItsExpansion) {
  const Type type = Type::tensor(DType::i4, {3});
  EXPECT_EQ(Elements::filled(type, -2), Elements::of_integers(type, Dims{-2, -2, 14}));
  EXPECT_NE(Elements::filled(type, -2), Elements::of_integers(type, Dims{-2, -2, 2}));
  EXPECT_EQ(Elements::filled(type, 100).integer_at(2), 7);
}

TEST(Graph, UsesFollowEveryChange) {
  Region region({Type::tensor(DType::f32), Type::tensor(DType::f32)});
  Value* x = region.argument(0);
  Value* y = region.argument(1);
  Builder builder = Builder::at_end(region);
  Value* sum = builder.add(OpKind::add, {x, x});
  Op& user = *builder.add(OpKind::multiply, {sum, x})->producer();
  EXPECT_EQ(x->uses().size(), 3);
  sum->producer()->replace_with({y});
  EXPECT_THAT(user.operands(), ElementsAre(y, x));
  EXPECT_EQ(x->uses().size(), 1);
  region.erase_arguments([](const Argument& argument) { return argument.index() == 0; });
  EXPECT_EQ(y->index(), 0);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"no longer exists"}, [&] { verify(user); }));
}

TEST(Builder, InfersTypesAndAddsNothingOnFailure) {
  Region region({parse_type("tensor<2x?x5xf32>")});
  Builder builder = Builder::at_end(region);
  Value* turned =
      builder.add(OpKind::transpose, {region.argument(0)}, {{"permutation", Attribute::integers({2, 0, 1})}});
  EXPECT_EQ(to_string(turned->type()), "tensor<5x2x?xf32>");
  EXPECT_THROW(builder.add(OpKind::add, {turned, region.argument(0)}), Error);
  EXPECT_EQ(region.size(), 1);
  EXPECT_TRUE(turned->uses().empty());
}

TEST(Module, ACopySharesConstantsAndOutlivesItsOriginal) {
  std::optional<Module> original = read_text(program_text("attributes"));
  const auto data = [](const Module& module) {
    return module.function("main").body.first()->result()->constant()->bytes().span().data();
  };
  const Module copy = original->clone();
  EXPECT_EQ(data(copy), data(*original));
  const std::string text = print(*original);
  original.reset();
  EXPECT_EQ(print(copy), text);
}

TEST(Module, InliningAndErasingLeaveWhatMatters) {
  Module module = read_text(R"(
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = call @helper(%x) : (tensor<f32>) -> tensor<f32>
      %1 = stablehlo.sine %0 : tensor<f32>
      %2 = stablehlo.custom_call @pure(%1) : (tensor<f32>) -> tensor<f32>
      %3 = stablehlo.custom_call @log(%x) {has_side_effect = true} : (tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }
    func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.negate %x : tensor<f32>
      return %0 : tensor<f32>
    })");
  Region& body = module.function("main").body;
  erase_dead_functions(module);
  inline_call(*body.first(), module.function("helper"));
  erase_dead_ops(body);
  erase_dead_functions(module);
  verify(module);
  EXPECT_THAT(names_in(body), ElementsAre("stablehlo.negate", "stablehlo.custom_call", "func.return"));
  EXPECT_EQ(module.functions().size(), 1);
}

}  // namespace
}  // namespace hilo::ir
