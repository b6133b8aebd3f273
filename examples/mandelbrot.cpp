// Draws the Mandelbrot set with a StableHLO program, on the device that HILO_DEVICE names or on the CPU.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <hilo/hilo.hpp>
#include <iomanip>
#include <iostream>
#include <string_view>

namespace {

constexpr int steps = 500;
constexpr float width = 2.8F;
constexpr float height = 2.4F;

hilo::Tensor points_of_the_plane(const hilo::Type& type) {
  const auto rows = static_cast<float>(type.dims()[0]);
  const auto columns = static_cast<float>(type.dims()[1]);
  auto points = hilo::Tensor::uninitialized(type);
  float index = 0;
  for (auto& point : points.mutable_values<std::complex<float>>()) {
    const float row = std::floor(index / columns);
    const float column = index++ - row * columns;
    point = {(column / columns - 0.76F) * width, ((row + 0.5F) / rows - 0.5F) * height};
  }
  return points;
}

void draw(const hilo::Tensor& counts) {
  constexpr std::string_view shades = " .:-=+*#%@";
  std::int64_t drawn = 0;
  for (const int count : counts.values<int>()) {
    std::cout
        << shades[count == steps ? shades.size() - 1 : std::min<std::size_t>(count / 4, shades.size() - 2)];
    if (++drawn % counts.type().dims()[1] == 0) std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const auto device = hilo::Device::open();
  const auto run = device.compile(hilo::Program::load(argc > 1 ? argv[1] : "examples/mandelbrot.mlir"));
  const auto points = device.share(points_of_the_plane(run.signature().arguments[0].type));

  const auto start = std::chrono::steady_clock::now();
  const hilo::Tensor counts = run(points, device.upload<int>({steps}, {}))[0].view();
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  draw(counts);
  const double share = static_cast<double>(std::ranges::count(counts.values<int>(), steps)) /
                       static_cast<double>(counts.type().element_count());
  std::cout << std::setprecision(3) << "The Mandelbrot set, computed on " << device.uri() << " in "
            << elapsed.count() << " ms. This grid gives the area " << share * width * height
            << "; the true one is near 1.507.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
