#include <thread>

#include "tracing.hpp"

namespace hilo::test {
namespace {

using testing::HasSubstr;

std::string result_of(const Builder& builder) {
  return text_of(cpu().compile(builder.program())(pair_of(1, 2)));
}

TEST(Builder, BuildsFunctionsRegionsAndRawOps) {
  Builder builder("example");
  const Value x = builder.begin_function("main", {pair_type})[0];
  const Value y = builder.begin_function("square", {pair_type}, Builder::Linkage::is_private)[0];
  builder.end_function(builder.op("stablehlo.multiply", {y, y}));
  const Value squared = builder.call("square", {x})[0];

  const Region adder =
      builder.end_region(builder.op("stablehlo.add", builder.begin_region({scalar_type, scalar_type})));
  const Value total = builder.op("stablehlo.reduce", {squared, 0.0f}, {{{"dimensions", 0}}, {}, {adder}})[0];
  const Value is_less = builder.op("stablehlo.compare", {x, squared}, {{{"comparison_direction", "LT"}}})[0];
  const Value is_same =
      builder.op("stablehlo.compare", {x, squared},
                 {{{"comparison_direction", Mlir{"#stablehlo<comparison_direction EQ>"}}}})[0];
  const Value table = builder.op("stablehlo.constant", {}, {{{"value", Tensor::of<int>({7, 8}, {2})}}})[0];
  const Value column = builder.op("stablehlo.reshape", {x}, {.results = {Mlir{"tensor<2x1xf32>"}}})[0];

  const Value both = builder.op("stablehlo.tuple", {total, table})[0];
  EXPECT_EQ(builder.type_text(both), "tuple<tensor<f32>, tensor<2xi32>>");
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, {"add(not an array, 1)"}, [&] { builder.apply("add", {both, 1}); }));
  const Value second = builder.op("stablehlo.get_tuple_element", {both}, {{{"index", 1}}})[0];

  builder.end_function(
      {total, is_less, is_same, second, column, builder.apply("reduce", {x, 0}, {}, {adder})[0]});
  EXPECT_EQ(result_of(builder), "5 [false, true] [true, false] [7, 8] [[1], [2]] 3");
  EXPECT_EQ(Program::from_text(builder.to_text()).signature(), builder.program().signature());
}

TEST(Builder, LoopsOverRegionsAndTakesOperators) {
  Builder builder;
  const Value x = builder.begin_function("main", {pair_type})[0];
  const Values state = builder.begin_region({Type(DType::i32), pair_type});
  const Region body = builder.end_region(builder.apply("add", {state[1], x}));
  Value result = builder.apply("fori_loop", {0, 3, x}, {}, {body})[0];
  builder.build([&] { result = result * 10 + 1; });
  builder.end_function({result});
  EXPECT_EQ(result_of(builder), "[41, 81]");
}

TEST(Builder, SetsAttributesAndMeshes) {
  Builder builder;
  builder.add_mesh("mesh", {{"data", 1}});
  builder.end_function(builder.apply("negative", builder.begin_function("main", {pair_type})));
  builder.set_argument_attribute("main", 0, "tf.aliasing_output", 0);
  builder.set_argument_attribute("main", 0, "sdy.sharding", Mlir{R"(#sdy.sharding<@mesh, [{"data"}]>)"});
  builder.set_result_attribute("main", 0, "jax.result_info", "result['loss']");
  builder.set_module_attribute("mhlo.num_partitions", 1);
  EXPECT_THAT(builder.to_text(),
              AllOf(HasSubstr(R"(#sdy.mesh<["data"=1]>)"), HasSubstr("mhlo.num_partitions = 1 : i32")));
  const Signature signature = builder.program().signature();
  EXPECT_EQ(signature.arguments[0].aliased_result, 0);
  EXPECT_EQ(signature.results[0].name, "loss");
  EXPECT_EQ(result_of(builder), "[-1, -2]");

  EXPECT_TRUE(is_refused({"taken"}, [&] { builder.add_mesh("mesh", {}); }));
  EXPECT_TRUE(is_refused({"named once"}, [&] { builder.add_mesh("other", {{"a", 2}, {"a", 2}}); }));
  EXPECT_TRUE(is_refused({"no result 1"}, [&] { builder.set_result_attribute("main", 1, "a.b", 1); }));
  EXPECT_TRUE(is_refused({"argument 1"}, [&] { builder.set_argument_attribute("main", 1, "a.b", 1); }));
}

TEST(Builder, RefusesCallsOutOfOrderAndGoesOn) {
  Builder builder;
  EXPECT_TRUE(is_refused({"no function is open"}, [&] { builder.apply("ones", {}, {{"dims", 2}}); }));
  EXPECT_TRUE(is_refused({"inside a function"}, [&] { builder.begin_region({}); }));
  const Value x = builder.begin_function("main", {pair_type})[0];
  EXPECT_TRUE(is_refused({"main"}, [&] { builder.begin_function("main", {}); }));
  EXPECT_TRUE(is_refused({"has not ended"}, [&] { builder.call("main", {x}); }));
  EXPECT_TRUE(is_refused({"not a region"}, [&] { builder.end_region({x}); }));
  EXPECT_TRUE(is_refused({"still open"}, [&] { builder.program(); }));
  EXPECT_TRUE(is_refused({"stablehlo.add(2xf32, 1)"}, [&] { builder.op("stablehlo.add", {x, 1}); }));
  EXPECT_TRUE(is_refused({"result type must be given"}, [&] { builder.op("stablehlo.reshape", {x}); }));
  EXPECT_TRUE(is_refused({"add the return"}, [&] { builder.op("func.return", {x}); }));

  builder.begin_region({});
  const Region outer_user = builder.end_region({x});
  builder.begin_function("other", {});
  EXPECT_TRUE(is_refused({"outside the function"}, [&] { builder.apply("exp", {x}); }));
  EXPECT_TRUE(is_refused({"region is used outside"},
                         [&] { builder.op("stablehlo.case", {0}, {.regions = {outer_user}}); }));
  builder.end_function({});

  const FlatFunction ends_too_much = [&](const Values&) { return builder.end_function({x}), Values(); };
  const FlatFunction ends_too_little = [&](const Values&) {
    return builder.begin_function("stray", {pair_type});
  };
  EXPECT_TRUE(
      is_refused({"not a function"}, [&] { builder.apply("switch_case", {0}, {}, {ends_too_much}); }));
  EXPECT_TRUE(is_refused({"must end"}, [&] { builder.apply("switch_case", {0}, {}, {ends_too_little}); }));

  Builder stranger;
  stranger.begin_function("main", {});
  EXPECT_TRUE(is_refused({"another trace"}, [&] { stranger.apply("exp", {x}); }));
  EXPECT_TRUE(is_refused({"another builder"}, [&] { stranger.apply("switch_case", {0}, {}, {outer_user}); }));

  builder.end_function(builder.apply("switch_case", {0}, {}, {outer_user}));
  EXPECT_EQ(result_of(builder), "[1, 2]");
}

std::string chain_of_additions() {
  Builder builder;
  Values x = builder.begin_function("main", {pair_type});
  for (int i = 0; i < 300; ++i) x = builder.apply("add", {x[0], i});
  builder.end_function(x);
  return builder.to_text();
}

TEST(Builder, IsIndependentOfOthersAndOfItsThread) {
  const std::string alone = chain_of_additions();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([&] { EXPECT_EQ(chain_of_additions(), alone); });

  Builder builder;
  Values x = builder.begin_function("main", {pair_type});
  std::thread([&] { x = builder.apply("square", x); }).join();
  builder.end_function(x);
  EXPECT_EQ(result_of(builder), "[1, 4]");
}

}  // namespace
}  // namespace hilo::test
