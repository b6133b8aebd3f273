#include <hilo/memory.hpp>
#include <thread>

#include "runtime/mock_fixture.hpp"
#include "weights/layer.hpp"

namespace hilo::test {
namespace {

namespace fs = std::filesystem;

constexpr int width = 256;
constexpr std::size_t matrix_bytes = std::size_t{4} * width * width;

class Prepared : public testing::Test {
 protected:
  ~Prepared() override { set_cache_limits({}); }

  // Row i of w holds i, so that a missing transpose shows.
  static Program model() {
    Floats w;
    for (int i = 0; i < width; ++i) w.insert(w.end(), width, static_cast<float>(i));
    return layer(width).bind(
        Weights({{"w", Tensor::of<float>(w, {width, width})}, {"b", Tensor::parse("256xf32=1")}}));
  }

  static void expect_right(const Executable& run, int rows = 1) {
    Floats expected;
    for (int i = 0; i < rows * width; ++i) expected.push_back(static_cast<float>(i % width * width + 1));
    EXPECT_EQ(run(upload(run.device(), std::to_string(rows) + "x256xf32=1"))[0].to_vector<float>(), expected);
  }

  std::vector<fs::path> cached() const {
    std::error_code absent;
    return {fs::directory_iterator(folder_ / "cache/weights", absent), {}};
  }

  TemporaryFolder folder_;
  ScopedVariable cache_{"HILO_CACHE_DIR", folder_ / "cache"};
};

TEST_F(Prepared, ShapesThreadsAndExecutablesShareOneCopy) {
  const std::size_t before = cpu().memory_usage().live_bytes;
  {
    const std::vector runs{cpu().compile(model()), cpu().compile(model())};
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) threads.emplace_back([&, i] { expect_right(runs[i % 2], 1 + i / 2); });
    threads.clear();
    EXPECT_EQ(cpu().memory_usage().live_bytes - before, matrix_bytes + sizeof(float) * width);
  }
  EXPECT_EQ(cpu().memory_usage().live_bytes, before);
}

TEST_F(Prepared, TheNextStartMapsThemFromTheCache) {
  expect_right(cpu().compile(model()));
  ASSERT_EQ(cached().size(), 1);
  fs::create_hard_link(cached()[0], folder_ / "first");
  const Executable again = cpu().compile(model());
  expect_right(again);
  EXPECT_TRUE(fs::equivalent(cached()[0], folder_ / "first"));
  EXPECT_THAT(file_contents("/proc/self/maps"), testing::HasSubstr(cached()[0].native()));
  clear_cache();
  EXPECT_TRUE(cached().empty());
  expect_right(again);
}

TEST_F(Prepared, ADamagedEntryIsMadeAgain) {
  expect_right(cpu().compile(model()));
  const std::string whole = file_contents(cached().at(0));
  std::string altered = whole;
  altered[altered.size() / 2] ^= 0x40;
  for (const std::string& damaged : {altered, whole.substr(0, whole.size() / 2), std::string()}) {
    write_contents(cached().at(0), damaged);
    expect_right(cpu().compile(model()));
    EXPECT_TRUE(file_contents(cached().at(0)) == whole);
  }
}

TEST_F(Prepared, TheCachesLimitsHold) {
  expect_right(cpu().compile(model(), {.cache = false}));
  EXPECT_TRUE(cached().empty());
  set_cache_limits({.disk_bytes = matrix_bytes / 2});
  expect_right(cpu().compile(model()));
  EXPECT_TRUE(cached().empty());
  set_cache_limits({.disk_bytes = matrix_bytes * 3 / 2});
  for (const bool fuse : {true, false}) expect_right(cpu().compile(model(), {.fuse = fuse}));
  EXPECT_EQ(cached().size(), 1);
  EXPECT_LE(cache_info().disk_bytes, matrix_bytes * 3 / 2);
}

TEST_F(Prepared, ABundleStartsWithoutCompilingWhetherItHoldsThemOrNot) {
  const std::vector types{Type::parse("1x256xf32")};
  for (const bool holds_them : {false, true}) {
    cpu().compile(model()).specialize(types).save(folder_ / "model.hilo", {.prepared_weights = holds_them});
    clear_cache();
    const Program program = Program::load(folder_ / "model.hilo");
    EXPECT_EQ(weights_info(program).prepared_bytes, holds_them ? matrix_bytes : 0);
    const std::size_t compiles = cache_info().compiles;
    const Executable run = cpu().compile(program);
    expect_right(run);
    EXPECT_EQ(cache_info().compiles, compiles);
    EXPECT_THAT(file_contents("/proc/self/maps"), testing::HasSubstr("model.hilo"));
    expect_right(run, 3);
    EXPECT_EQ(cached().size(), holds_them ? 0 : 1);
  }
}

TEST_F(Prepared, ALargeConstantIsABufferAndNotCode) {
  constexpr std::size_t count = std::size_t{1} << 16;
  std::string digits;
  for (std::size_t i = 0; i < count; ++i) digits += i % 2 == 0 ? "0000803f" : "00000040";
  const Executable run = compile(with(R"(
    func.func @main(%x: $) -> $ {
      %c = stablehlo.constant dense<"0x)" +
                                          digits + R"("> : $
      %y = stablehlo.add %x, %c : $
      return %y : $
    })",
                                      "tensor<65536xf32>"));
  const Program bundle = Program::from_bytes(run.serialize());
  EXPECT_LT(bundle.precompiled().at(0).byte_size, count);
  for (const Executable& one : {run, cpu().compile(bundle)})
    EXPECT_EQ(one(upload(cpu(), "65536xf32=1"))[0].read(count - 2, 2).to_vector<float>(), (Floats{2, 3}));
}

// `hilo compile --store-prepared` wrote it, from a fused layer like the one above. It must never be written
// anew.
TEST_F(Prepared, ABundleOfFormat1StillOpens) {
  const Program program = Program::load(source_dir() / "tests/weights/format1/layer.hilo");
  EXPECT_EQ(program.bound_arguments().size(), 2);
  Floats expected;
  for (int i = 0; i < 256 * 32; ++i) expected.push_back(static_cast<float>(i % 32 * 32 + 1));
  for (const bool fuse : {true, false}) {
    EXPECT_EQ(cpu().compile(program, {.fuse = fuse})(upload(cpu(), "256x32xf32=1"))[0].to_vector<float>(),
              expected);
  }
}

using PreparedOnAnAccelerator = WithMockPlugin;

TEST_F(PreparedOnAnAccelerator, EachDeviceGetsItsOwn) {
  const Program program = layer().bind(weights_of({{"w", "2x2xf32=1,2,3,4"}, {"b", "2xf32=10,20"}}));
  CompileOptions options = here;
  options.portable = true;
  const std::vector<Device> devices = open_accelerator().siblings();
  const Executable run = devices[0].compile(program, options);
  for (const Device& device : std::span(devices).first(2)) {
    EXPECT_EQ(run(upload(device, "1x2xf32=1,1"))[0].to_vector<float>(), (Floats{13, 27}));
    EXPECT_EQ(device.memory_usage().live_bytes, 24);
  }
}

}  // namespace
}  // namespace hilo::test
