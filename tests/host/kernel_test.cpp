#include <limits>
#include <thread>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

std::filesystem::path library() { return build_dir() / "tests/user_kernels.so"; }

/// `call` is a target, its operand and its attributes.
Floats run_on_four(std::string_view call) {
  const auto run = compile(with(R"(
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = stablehlo.custom_call $ : (tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    })",
                                call));
  return run(upload(cpu(), "4xf32=1,2,3,4"))[0].to_vector<float>();
}

TEST(Kernel, ReadsItsAttributes) {
  EXPECT_FALSE(cpu().has_handler("affine"));
  register_kernel("affine", [](HostCall& call) {
    EXPECT_EQ(call.name(), "affine");
    EXPECT_EQ(call.text("mode"), "plain");
    EXPECT_EQ(call.integer("nested.small"), -3);
    EXPECT_EQ(call.integer("flag"), 1);
    EXPECT_EQ(call.integers("sizes"), (Dims{5, -6}));
    EXPECT_FALSE(call.has_attribute("absent"));
    EXPECT_TRUE(
        fails_with(ErrorCode::invalid_argument, {"'scale'", "integer"}, [&] { call.integer("scale"); }));
    EXPECT_TRUE(
        fails_with(ErrorCode::invalid_argument, {"no attribute 'absent'"}, [&] { call.real("absent"); }));
    call.parallel_for(4, [&](std::size_t i) {
      call.result(0).values<float>()[i] = static_cast<float>(
          call.real("scale") * call.operand(0).values<float>()[i] + call.reals("shift")[i % 2]);
    });
  });
  EXPECT_TRUE(cpu().has_handler("affine"));
  EXPECT_EQ(
      run_on_four(R"(@affine(%x) {api_version = 4 : i32, backend_config = {scale = 0.5 : f32, mode = "plain",
                shift = array<f64: 10.0, 20.0>, sizes = array<i64: 5, -6>, flag = true, nested = {small = -3 : i8}}})"),
      (Floats{10.5, 21, 11.5, 22}));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"already"},
                         [] { register_kernel("affine", [](HostCall&) {}); }));
}

TEST(Kernel, GetsTheLayoutsAndAliasesThatTheProgramDeclares) {
  register_kernel("bump_second", [](HostCall& call) {
    EXPECT_EQ(call.operand(0).bytes().data(), call.result(0).bytes().data());
    call.result(0).values<float>()[1] += 100;
  });
  const auto run = compile(R"(
    func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %y = stablehlo.custom_call @bump_second(%x) {has_side_effect = true,
          operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>],
          output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0,
                                                                    operand_tuple_indices = []>]}
          : (tensor<2x2xf32>) -> tensor<2x2xf32>
      return %y : tensor<2x2xf32>
    })");
  const Buffer x = upload(cpu(), "2x2xf32=1,2,3,4");
  EXPECT_EQ(run(x)[0].to_vector<float>(), (Floats{1, 2, 103, 4}));
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 2, 3, 4}));
}

TEST(Kernel, FailsItsRunFromAnyTask) {
  register_kernel("task_throws", [](HostCall& call) {
    call.parallel_for(100, [](std::size_t i) {
      if (i == 57) throw Error(ErrorCode::io, "task 57");
    });
  });
  EXPECT_TRUE(fails_with(ErrorCode::io, {"kernel 'task_throws'", "task 57"},
                         [] { run_on_four("@task_throws(%x)"); }));
}

TEST(Kernel, EveryTaskComputesWithDenormals) {
  register_kernel("denormal", [](HostCall& call) {
    call.parallel_for(4, [&](std::size_t i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // So that other threads take a share.
      const volatile float least_normal = std::numeric_limits<float>::min();
      call.result(0).values<float>()[i] = least_normal / 2;
    });
  });
  EXPECT_THAT(run_on_four("@denormal(%x)"), testing::Each(testing::Gt(0)));
}

TEST(Kernel, MayNotWait) {
  const Executable add = cpu().compile(add_program());
  register_kernel("defers", [](HostCall& call) { call.defer(); });
  register_kernel("runs", [add](HostCall& call) { add(cpu().upload(call.operand(0).clone())); });
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"only a callback"}, [] { run_on_four("@defers(%x)"); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"use a callback"}, [] { run_on_four("@runs(%x)"); }));
}

TEST(Kernel, AnFfiHandlerBuiltWithJaxlibsHeadersRuns) {
  load_kernel(library(), "Scale", "scale");
  load_kernel(library(), "Scale", "scale");
  EXPECT_EQ(run_on_four("@scale(%x) {api_version = 4 : i32, backend_config = {factor = 3.0 : f32}}"),
            (Floats{3, 6, 9, 12}));
  EXPECT_EQ(run_on_four("@scale(%x) {mhlo.backend_config = {factor = -1.0 : f32}}"),
            (Floats{-1, -2, -3, -4}));
  EXPECT_THAT([] { run_on_four("@scale(%x) {mhlo.backend_config = {factor = 0.0 : f32}}"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("a factor of zero")));
}

TEST(Kernel, AFailedRegistrationIsReported) {
  load_kernel(library(), "Silent", "silent");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"'silent'", "metadata"},
                         [] { run_on_four("@silent(%x) {api_version = 4 : i32}"); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"already"},
                         [] { load_kernel(library(), "Scale", "silent"); }));
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"'Absent'", "extern"},
                         [] { load_kernel(library(), "Absent", "a"); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::not_found, {"absent.so"}, [] { load_kernel("absent.so", "Scale", "a"); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"'hilo.'"},
                         [] { load_kernel(library(), "Scale", "hilo.a"); }));
}

TEST(Kernel, LegacyCallsRunThroughAnAdapter) {
  load_kernel(library(), "LegacyDouble", "double");
  EXPECT_EQ(run_on_four("@double(%x)"), (Floats{2, 4, 6, 8}));

  load_kernel(library(), "LegacyWithStatus", "status");
  const auto call = [](std::string_view opaque) {
    return compile(with(R"(
      func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<i32>) {
        %y:2 = stablehlo.custom_call @status(%x) {api_version = 3 : i32, backend_config = "$"}
            : (tensor<f32>) -> (tensor<f32>, tensor<i32>)
        return %y#0, %y#1 : tensor<f32>, tensor<i32>
      })",
                        opaque))(upload(cpu(), "f32=9"));
  };
  EXPECT_EQ(call("hello")[0].item<float>(), 9);
  EXPECT_EQ(call("hello")[1].item<int>(), 5);
  EXPECT_TRUE(fails_with(ErrorCode::callback_failed, {"no opaque string"}, [&] { call(""); }));
}

TEST(Kernel, TheCompilersOwnTargetsHaveHandlers) {
  EXPECT_TRUE(cpu().has_handler("Sharding"));
  EXPECT_TRUE(cpu().has_handler("shape_assertion"));
  EXPECT_TRUE(cpu().has_handler("hilo.callback"));
}

}  // namespace
}  // namespace hilo::test
