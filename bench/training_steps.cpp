// Prints a training step that Hilo has traced and differentiated. training.py has the same models in JAX, and
// gives the types of the weights, the inputs and the labels. Usage: training_steps MODEL TYPE...
#include <hilo/hilo.hpp>
#include <iostream>

namespace {

using hilo::Value;
using hilo::Values;

/// The benchmark's inputs are all f32, within 0.2 of zero.
Value indices(const Value& x) { return astype(abs(x) * 256, hilo::DType::i32); }

Value cross_entropy(const Value& logits, const Value& labels) {
  return -mean(sum(log_softmax(logits) * one_hot(indices(labels), logits.dim(-1)), -1));
}

Value mlp(const Values& weights, Value x) {
  for (std::size_t i = 0; i < weights.size(); i += 2)
    x = matmul(i == 0 ? x : relu(x), weights[i]) + weights[i + 1];
  return x;
}

Value transformer(const Values& weights, const Value& tokens) {
  constexpr int heads = 4;
  const auto by_head = [](const Value& x) {
    return swapaxes(reshape(x, {x.dim(0), x.dim(1), heads, -1}), 1, 2);
  };
  Value x = take(weights[0], indices(tokens)) + weights[1];
  for (auto w = weights.begin() + 2; w + 1 != weights.end(); w += 10) {
    const Value normal = layer_norm(x, w[0], w[1]);
    const Value mixed = attention(by_head(matmul(normal, w[2])), by_head(matmul(normal, w[3])),
                                  by_head(matmul(normal, w[4])), {.causal = true});
    x += matmul(reshape(swapaxes(mixed, 1, 2), x.dims()), w[5]);
    x += matmul(gelu_tanh(matmul(layer_norm(x, w[6], w[7]), w[8])), w[9]);
  }
  return matmul(x, weights.back());
}

/// Gradient descent with momentum.
auto step_of(const std::function<Value(const Values&, const Value&)>& model) {
  return [model](Values weights, Values velocities, const Value& inputs, const Value& labels) {
    const auto loss = [&](const Values& w) { return cross_entropy(model(w, inputs), labels); };
    const auto [value, gradient] = hilo::value_and_grad(loss)(weights);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      velocities[i] = 0.9 * velocities[i] + gradient[i];
      weights[i] -= 0.01 * velocities[i];
    }
    return std::tuple(value, weights, velocities);
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5) throw std::invalid_argument("usage: training_steps mlp|transformer WEIGHT... INPUTS LABELS");
  std::vector<hilo::Type> weights;
  for (int i = 2; i < argc - 2; ++i) weights.push_back(hilo::Type::parse(argv[i]));
  const auto step = std::string_view(argv[1]) == "mlp" ? step_of(mlp) : step_of(transformer);
  std::cout << hilo::trace(step, donate(weights), donate(weights), hilo::Type::parse(argv[argc - 2]),
                           hilo::Type::parse(argv[argc - 1]))
                   .to_text();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
