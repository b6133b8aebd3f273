// Names the five likeliest of ImageNet's classes for an image, with resnet18.

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <hilo/device.hpp>
#include <hilo/weights.hpp>
#include <iomanip>
#include <iostream>

namespace {

// From the model's own settings.
constexpr int short_side = 235;
constexpr int side = 224;
constexpr int channels = 3;
constexpr std::array<float, channels> mean = {0.485F, 0.456F, 0.406F};
constexpr std::array<float, channels> deviation = {0.229F, 0.224F, 0.225F};

// The middle `side` pixels of an axis once the image is scaled, as fractions of that axis.
std::pair<float, float> middle_of(int size, int shorter_size) {
  const double scaled = std::floor(static_cast<double>(size) * short_side / shorter_size);
  const double start = std::nearbyint((scaled - side) / 2);
  return {start / scaled, (start + side) / scaled};
}

// Scales with a bicubic filter, crops the middle, and standardises each channel.
hilo::Tensor read_image(const char* path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> whole(
      stbi_load(path, &width, &height, nullptr, channels), stbi_image_free);
  if (!whole)
    throw std::runtime_error(std::string("cannot read the image ") + path + ": " + stbi_failure_reason());

  const auto [left, right] = middle_of(width, std::min(width, height));
  const auto [top, bottom] = middle_of(height, std::min(width, height));
  std::vector<stbi_uc> pixels(side * side * channels);
  if (stbir_resize_region(whole.get(), width, height, 0, pixels.data(), side, side, 0, STBIR_TYPE_UINT8,
                          channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP,
                          STBIR_FILTER_CATMULLROM, STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr,
                          left, top, right, bottom) == 0) {
    throw std::runtime_error(std::string("cannot scale the image ") + path);
  }

  auto image = hilo::Tensor::uninitialized(hilo::Type(hilo::DType::f32, {1, channels, side, side}));
  const auto planes = image.mutable_values<float>();
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t channel = i % channels;
    const float brightness = static_cast<float>(pixels[i]) / 255;
    planes[channel * side * side + i / channels] = (brightness - mean[channel]) / deviation[channel];
  }
  return image;
}

// The likeliest first.
std::vector<std::pair<double, std::string>> rank_classes(const std::vector<float>& logits,
                                                         const std::filesystem::path& labels) {
  const double largest = std::ranges::max(logits);
  std::vector<std::pair<double, std::string>> classes;
  std::ifstream lines(labels);
  double sum = 0;
  for (const float logit : logits) {
    auto& [weight, label] = classes.emplace_back(std::exp(logit - largest), "");
    if (!std::getline(lines, label))
      throw std::runtime_error("cannot read all the labels from " + labels.string());
    sum += weight;
  }
  for (auto& [weight, label] : classes) weight /= sum;
  std::ranges::sort(classes, std::greater());
  return classes;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: classify FOLDER IMAGE\nexport_resnet.py writes the folder.\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const hilo::Tensor image = read_image(argv[2]);

  const auto device = hilo::Device::open();
  const auto weights = hilo::Weights::load(folder / "model.safetensors");
  const auto model = device.compile(hilo::Program::load(folder / "model.jax").bind(weights));
  const auto classes = rank_classes(model(device.share(image))[0].to_vector<float>(), folder / "labels.txt");
  for (const auto& [probability, label] : std::span(classes).first(5))
    std::cout << std::fixed << std::setprecision(5) << probability << "  " << label << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
