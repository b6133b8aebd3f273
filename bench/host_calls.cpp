// What a host call adds to a turn of a loop, and how fast outfeed moves data, each against its floor in the
// same run.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <hilo/device.hpp>
#include <string>
#include <vector>

namespace {

constexpr int turns = 100'000;
constexpr int chunks = 500;
constexpr std::size_t chunk_bytes = 1 << 20;

// A loop of `count` turns over one array. `step` makes %y from %x, and may pass %t on as %u.
std::string loop(int count, const std::string& type, const std::string& step) {
  return "!x = tensor<" + type + R"(>
    !t = !stablehlo.token
    func.func @main(%first: !x, %start: !t) -> !x {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %count = stablehlo.constant dense<)" +
         std::to_string(count) + R"(> : tensor<i32>
      %end:3 = stablehlo.while(%i = %zero, %x = %first, %t = %start) : tensor<i32>, !x, !t cond {
        %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %next = stablehlo.add %i, %one : tensor<i32>
        )" +
         step + R"(
      }
      return %end#1 : !x
    })";
}

// Each subject's median seconds, over rounds in which each has a turn.
std::vector<double> compare(const std::vector<std::function<void()>>& subjects) {
  constexpr int rounds = 15;
  std::vector<std::vector<double>> times(subjects.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      subjects[i]();
      times[i].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (auto& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

void time_callbacks(const hilo::Device& device) {
  const auto copy = [](hilo::HostCall& call) {
    call.result(0).values<float>()[0] = call.operand(0).values<float>()[0];
  };
  hilo::register_kernel("copy", copy);
  const hilo::Buffer x = device.upload<float>({1}, {});
  const auto subject = [&](const std::string& call, bool interruptible = false) -> std::function<void()> {
    const std::string text =
        loop(turns, "f32", call + "\nstablehlo.return %next, %y, %t : tensor<i32>, !x, !t");
    const auto run = device.compile(hilo::Program::from_text(text), {.interruptible = interruptible});
    return [=] { run.submit({x}, {.callbacks = {{"f", copy}}}).wait(); };
  };
  const std::string plain = "%y = stablehlo.negate %x : !x";
  const std::string callback =
      R"(%y = stablehlo.custom_call @hilo.callback(%x) {mhlo.backend_config = {name = "f"})";
  const auto seconds =
      compare({subject(plain), subject(callback + "} : (!x) -> !x"),
               subject(callback + ", has_side_effect = true} : (!x) -> !x"),
               subject("%y = stablehlo.custom_call @copy(%x) : (!x) -> !x"), subject(plain, true)});
  std::puts("\nAdded to one turn of a loop, in ns (a callback's target is 250)\n");
  std::puts("| pure callback | ordered callback | kernel | poll |\n|---|---|---|---|");
  for (std::size_t i = 1; i < seconds.size(); ++i)
    std::printf("| %.0f ", (seconds[i] - seconds[0]) / turns * 1e9);
  std::puts("|");
}

void time_outfeed(const hilo::Device& device) {
  hilo::Tensor chunk = hilo::Tensor::zeros(hilo::Type(hilo::DType::i8, {chunk_bytes}));
  const hilo::Buffer x = device.upload(chunk);
  const auto run = device.compile(hilo::Program::from_text(loop(chunks, to_string(chunk.type()), R"(
      %u = "stablehlo.outfeed"(%x, %t) : (!x, !t) -> !t
      stablehlo.return %next, %x, %u : tensor<i32>, !x, !t)")));
  const auto drain = [&] {
    const hilo::Outfeed outfeed = run.submit(x).outfeed();
    while (outfeed.pop()) continue;
  };
  const auto copy = [&, source = x.view()] {
    void* (*volatile const opaque_memcpy)(void*, const void*, std::size_t) = std::memcpy;
    for (int i = 0; i < chunks; ++i)
      opaque_memcpy(chunk.mutable_bytes().data(), source.bytes().data(), chunk_bytes);
  };
  const auto seconds = compare({drain, copy});
  const double gigabytes = 1e-9 * chunks * chunk_bytes;
  std::puts("\nOutfeed of 1 MiB chunks (the target is half of memcpy's speed)\n");
  std::printf("| outfeed | memcpy | ratio |\n|---|---|---|\n| %.1f GB/s | %.1f GB/s | %.2f |\n",
              gigabytes / seconds[0], gigabytes / seconds[1], seconds[1] / seconds[0]);
}

}  // namespace

int main() try {
  const auto device = hilo::Device::open();
  time_callbacks(device);
  time_outfeed(device);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
