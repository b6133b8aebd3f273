// Trains a small network with Adam to tell three interleaved spirals apart. It must reach 98% on points that
// it has not seen; a straight line gets about a third. The data, the network and the optimiser are all
// traced.
#include <cmath>
#include <hilo/hilo.hpp>
#include <iostream>
#include <numbers>

using hilo::Value;

constexpr int classes = 3;
constexpr int batch_size = 256;
constexpr int steps = 2000;
constexpr float wanted_accuracy = 0.98F;

// Templates, so that they hold Values inside a trace and Buffers outside.
template <class T>
struct Layer {
  T w, b;
  HILO_FIELDS(w, b)
};

template <class T>
struct State {
  std::vector<Layer<T>> layers, mean, variance;
  T step;
  HILO_FIELDS(layers, mean, variance, step)
};

using Layers = std::vector<Layer<Value>>;

/// Noisy points, and the spiral that each lies on.
std::pair<Value, Value> spirals(const Value& key, int count) {
  const hilo::Values keys = unstack(hilo::random::split(key, 3));
  const Value labels = hilo::random::randint(keys[0], {count}, 0, classes);
  const Value radius = hilo::random::uniform(keys[1], {count}, 0.15, 1);
  const Value angle = 2 * std::numbers::pi * (radius + astype(labels, hilo::DType::f32) / classes);
  const Value points = hilo::stack({radius * cos(angle), radius * sin(angle)}, 1);
  return {points + 0.03 * hilo::random::normal(keys[2], {count, 2}), labels};
}

Value logits(const Layers& layers, Value x) {
  for (const auto& layer : layers) {
    x = matmul(x, layer.w) + layer.b;
    if (&layer != &layers.back()) x = relu(x);
  }
  return x;
}

Value loss(const Layers& layers, const Value& points, const Value& labels) {
  return -mean(take_along_axis(log_softmax(logits(layers, points)), expand_dims(labels, 1)));
}

State<Value> initial_state() {
  const std::vector<int> widths{2, 64, 64, classes};
  Layers layers;
  for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
    const Value draws = hilo::random::normal(hilo::random::key(i), {widths[i], widths[i + 1]});
    layers.push_back({draws * std::sqrt(2.0 / widths[i]), hilo::zeros({widths[i + 1]})});
  }
  const Layers nothing = hilo::tree_map([](const Value& x) { return zeros_like(x); }, layers);
  return {layers, nothing, nothing, hilo::constant(0)};
}

std::pair<State<Value>, Value> adam_step(const State<Value>& state) {
  const auto [points, labels] =
      spirals(hilo::random::fold_in(hilo::random::key(100), state.step), batch_size);
  const auto [value, gradient] = hilo::value_and_grad(loss)(state.layers, points, labels);

  const Value t = astype(state.step + 1, hilo::DType::f32);
  const auto average = [](const Value& m, const Value& g) { return 0.9 * m + 0.1 * g; };
  const auto average_square = [](const Value& v, const Value& g) { return 0.999 * v + 0.001 * g * g; };
  const auto descend = [&](const Value& x, const Value& m, const Value& v) {
    return x - 3e-3 * (m / (1 - pow(0.9, t))) / (sqrt(v / (1 - pow(0.999, t))) + 1e-8);
  };
  const Layers mean = hilo::tree_map(average, state.mean, gradient);
  const Layers variance = hilo::tree_map(average_square, state.variance, gradient);
  return {{hilo::tree_map(descend, state.layers, mean, variance), mean, variance, state.step + 1}, value};
}

Value accuracy(const Layers& layers) {
  const auto [points, labels] = spirals(hilo::random::key(200), 10'000);
  return mean(argmax(logits(layers, points), 1) == labels);
}

int main() try {
  State<hilo::Buffer> state = hilo::jit(initial_state)();
  const auto step = hilo::jit(adam_step);
  for (int i = 1; i <= steps; ++i) {
    auto [next, value] = step(hilo::donate(state));  // The new state is written over the old.
    state = std::move(next);
    if (i % 500 == 0) std::cout << "step " << i << ", loss " << value << '\n';
  }
  const float reached = hilo::jit(accuracy)(state.layers).item<float>();
  std::cout << "accuracy " << reached << (reached >= wanted_accuracy ? ", at least " : ", below ")
            << wanted_accuracy << '\n';
  return reached >= wanted_accuracy ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
