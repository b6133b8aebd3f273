#include <algorithm>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

namespace fs = std::filesystem;

fs::path cpu_plugin() { return list_engines().front().library.value(); }

TEST(Device, EqualUrisGiveTheSameDevice) {
  EXPECT_EQ(Device::open("xla:cpu:0"), cpu());
  EXPECT_EQ(Device::open("xla:cpu?threads=1&devices=2"), Device::open("XLA:CPU?devices=2&threads=1"));
  EXPECT_NE(Device::open("xla:cpu:1"), cpu());
  for (const Device& device : cpu().siblings()) EXPECT_EQ(Device::open(device.uri()), device);
}

TEST(Device, ListsItsSiblings) {
  const auto devices = Device::open("xla:cpu:5?devices=6").siblings();
  ASSERT_EQ(devices.size(), 6);
  EXPECT_EQ(devices[5].id(), 5);
  EXPECT_EQ(devices[5].platform(), "cpu");
  EXPECT_EQ(devices[5].kind(), "cpu");
}

TEST(Device, TheDefaultComesFromTheEnvironment) {
  const ScopedVariable chosen("HILO_DEVICE", "xla:cpu:2");
  EXPECT_EQ(Device::open().id(), 2);
  const ScopedVariable wrong("HILO_DEVICE", "gpu");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"HILO_DEVICE", "xla:cpu"}, [] { Device::open(); }));
}

TEST(Device, AWrongUriIsExplained) {
  const auto refuses = [](std::string_view uri, ErrorCode code, std::string_view words) {
    return fails_with(code, {words}, [&] { Device::open(uri); });
  };
  EXPECT_TRUE(refuses("xla:cpu:99", ErrorCode::not_found, "4 devices"));
  EXPECT_TRUE(refuses("xla:cpu:-2", ErrorCode::invalid_argument, "count from 0"));
  EXPECT_TRUE(refuses("xla:abacus", ErrorCode::not_found, "xla:cuda"));
  EXPECT_TRUE(refuses("xla:cpu?devices=0", ErrorCode::invalid_argument, "from 1 to"));
  EXPECT_TRUE(refuses("xla:cpu?cpu_device_count=2.5", ErrorCode::invalid_argument, "whole number"));
  EXPECT_TRUE(refuses("xla:cpu?threads=1000000", ErrorCode::invalid_argument, "from 1 to"));
  EXPECT_TRUE(refuses("xla:cpu?thread=2", ErrorCode::invalid_argument, "'threads'"));
  EXPECT_TRUE(refuses("xla:cpu?threads", ErrorCode::invalid_argument, "KEY=VALUE"));
}

TEST(Device, AMissingEngineSaysWhereItLookedAndHowToGetIt) {
  const TemporaryFolder folder;
  const ScopedVariable engines("HILO_ENGINES_DIR", folder.path());
  for (const EngineInfo& engine : list_engines()) {
    if (engine.name == "xla-tpu" && engine.library) GTEST_SKIP() << "libtpu is installed here";
  }
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {folder.path().native(), "pip install libtpu"},
                         [] { Device::open("xla:tpu"); }));
}

TEST(Device, FindsEnginesInOrder) {
  const TemporaryFolder folder;
  const ScopedVariable engines("HILO_ENGINES_DIR", folder / "chosen");
  const ScopedVariable data("XDG_DATA_HOME", folder / "data");
  const ScopedVariable python("VIRTUAL_ENV", folder / "venv");
  for (const char* place : {"venv/lib/python3.12/site-packages", "data/hilo/engines/xla-cuda", "chosen"}) {
    const fs::path library = folder / place / "jax_plugins/xla_cuda13/xla_cuda_plugin.so";
    fs::create_directories(library.parent_path());
    write_contents(library, "");
    EXPECT_EQ(list_engines()[1].library, library);
  }
}

TEST(Device, OpensAPluginByPathOrByName) {
  const auto adds = [](const Device& device) {
    return device.compile(add_program())(upload(device, "4xf32=1"))[0].to_vector<float>() == Floats(4, 2);
  };
  EXPECT_TRUE(adds(Device::open("pjrt:" + cpu_plugin().string() + ":1?devices=2")));
  register_plugin("mine", cpu_plugin(), {{"devices", 7}});
  EXPECT_TRUE(adds(Device::open("xla:mine:6")));
  EXPECT_EQ(Device::open("xla:mine?devices=2").siblings().size(), 2);
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"taken"}, [] { register_plugin("mine", cpu_plugin()); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"built in"}, [] { register_plugin("cpu", cpu_plugin()); }));
}

TEST(Device, AFileThatIsNoPluginIsAnError) {
  const TemporaryFolder folder;
  const std::string library = file_contents(build_dir() / "tests/mock_plugin.so");
  write_contents(folder / "text.so", "not a library");
  write_contents(folder / "cut.so", library.substr(0, 8192));  // Past the headers, before the code ends.
  for (const fs::path& path : {folder / "text.so", folder / "cut.so", folder / "absent.so", folder.path(),
                               build_dir() / "lib/libhilo.so"}) {
    EXPECT_THAT([&] { Device::open("pjrt:" + path.string()); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(path.filename().string())));
  }
}

TEST(Device, APluginThatLacksALibraryNamesItAndHarmsNoOther) {
  const TemporaryFolder folder;
  std::string library = file_contents(build_dir() / "tests/mock_plugin.so");
  const std::string_view needed = "libcuda.so.1";
  library.replace(library.find(needed), needed.size(), "libnone.so.1");
  write_contents(folder / "needy.so", library);
  EXPECT_TRUE(fails_with(ErrorCode::engine_failed, {"needy.so", "libnone.so.1"},
                         [&] { Device::open("pjrt:" + (folder / "needy.so").string()); }));
  EXPECT_EQ(cpu().compile(add_program())(upload(cpu(), "4xf32=1"))[0].to_vector<float>(), Floats(4, 2));
}

TEST(Device, HasAsManyThreadsAsItIsGiven) {
  register_kernel("count_threads", [](HostCall& call) {
    call.result(0).values<int>()[0] = static_cast<int>(call.thread_count());
  });
  const Program counting = Program::from_text(R"(
    func.func @main() -> tensor<i32> {
      %count = stablehlo.custom_call @count_threads() {api_version = 4 : i32} : () -> tensor<i32>
      return %count : tensor<i32>
    })");
  for (const int threads : {1, 3}) {
    const Device device = Device::open("xla:cpu?devices=8&threads=" + std::to_string(threads));
    EXPECT_EQ(device.compile(counting)()[0].item<int>(), threads);
  }
}

}  // namespace
}  // namespace hilo::test
