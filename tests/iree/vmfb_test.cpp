// Modules in IREE's own format, through the C++ API. test_vmfb.py has those that need IREE's tools.

#include <hilo/iree.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

const std::vector<std::byte>& adder() {
  static const auto bytes = compile_vmfb(add_program(2));
  return bytes;
}

TEST(Vmfb, IsAProgramLikeAnyOther) {
  const Program program = Program::from_bytes(adder());
  EXPECT_EQ(program.format(), ProgramFormat::vmfb);
  EXPECT_EQ(program.functions(), std::vector<std::string>{"main"});
  EXPECT_EQ(to_string(program.signature()), "(4xf32) -> (4xf32)");

  const Device device = Device::open("iree:local-task");
  const Executable run = device.compile(Program::from_bytes(device.compile(program).serialize()));
  EXPECT_EQ(run(upload(device, "4xf32=1,2,3,4"))[0].to_vector<float>(), (Floats{3, 4, 5, 6}));
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"4xf32", "5xf32"}, [&] { run(upload(device, "5xf32=0")); }));
}

TEST(Vmfb, IsRefusedWhereItCannotRun) {
  const Program program = Program::from_bytes(adder());
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"iree:local-task"},
                         [&] { Device::open("xla:cpu").compile(program); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"another device"},
                         [&] { Device::open("iree:vulkan").compile(program); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"IREE module"}, [&] { program.to_text(); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"already"}, [&] { compile_vmfb(program); }));
}

TEST(Vmfb, ThatIsCutOrAlteredNeverRunsWrongly) {
  const Device device = Device::open("iree:local-sync");
  std::size_t refused = 0;
  for (std::size_t at = 1; at < adder().size(); at += 53) {
    EXPECT_THROW(Program::from_bytes(std::span(adder()).first(at)), Error) << at;
    std::vector<std::byte> altered = adder();
    altered[at] ^= std::byte{0x40};
    try {  // Padding has no checksum, and no effect.
      const Buffer result = device.compile(Program::from_bytes(altered))(upload(device, "4xf32=1"))[0];
      EXPECT_EQ(result.to_vector<float>(), Floats(4, 3)) << at;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, adder().size() / 53 / 2);
}

TEST(Vmfb, KeepsItsHostCallsOnlyForThisMachine) {
  const Program calling = Program::from_text(R"(
    func.func @main() -> tensor<f32> {
      %y = stablehlo.custom_call @hilo.callback() {api_version = 4 : i32, backend_config = {name = "f"}}
          : () -> tensor<f32>
      return %y : tensor<f32>
    })");
  const Executable run = Device::open("iree:local-sync").compile(Program::from_bytes(compile_vmfb(calling)));
  const auto seven = [](HostCall& call) { call.result(0).values<float>()[0] = 7; };
  EXPECT_EQ(run.submit(std::span<const Buffer>(), {.callbacks = {{"f", seven}}}).results()[0].item<float>(),
            7);
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, {"calls the host ('f')"}, [&] { compile_vmfb(calling, "wasm32"); }));
}

TEST(Vmfb, HasTheSameBytesFromTheCommandLine) {
  const TemporaryFolder folder;
  const std::string program = source_dir() / "examples/square.mlir";
  const std::string command = "'" + (build_dir() / "bin/hilo").string() + "' compile '" + program +
                              "' --target aarch64 -o '" + (folder / "square.vmfb").string() + "'";
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor,cert-env33-c)
  const auto bytes = compile_vmfb(Program::load(program), "aarch64");
  EXPECT_TRUE(file_contents(folder / "square.vmfb") ==
              std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace
}  // namespace hilo::test
