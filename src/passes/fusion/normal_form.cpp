#include "passes/fusion/normal_form.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace hilo::passes::fusion {

Form constant_form(double value) { return value == 0 ? Form() : Form{{{}, value}}; }

Form variable_form() { return {{std::vector<std::size_t>{0}, 1}}; }

Form operator+(Form a, const Form& b) {
  for (const auto& [symbols, coefficient] : b) {
    a[symbols] += coefficient;
    if (a[symbols] == 0) a.erase(symbols);
  }
  return a;
}

Form operator*(const Form& a, const Form& b) {
  Form product;
  for (const auto& [left, left_coefficient] : a) {
    for (const auto& [right, right_coefficient] : b) {
      std::vector<std::size_t> symbols;
      std::ranges::merge(left, right, std::back_inserter(symbols));
      product = std::move(product) + Form{{symbols, left_coefficient * right_coefficient}};
    }
  }
  return product;
}

Form operator*(double factor, const Form& form) { return constant_form(factor) * form; }

bool is_close(const Form& a, const Form& b) {
  constexpr double tolerance = 3e-6;
  return std::ranges::equal(a, b, [](const auto& left, const auto& right) {
    return left.first == right.first &&
           std::abs(left.second - right.second) <=
               tolerance * std::min(std::abs(left.second), std::abs(right.second));
  });
}

Form Algebra::sigmoid(const Form& argument) { return constant_form(0.5) + 0.5 * tanh(0.5 * argument); }

std::optional<Form> Algebra::reciprocal(const Form& form) {
  if (form.empty() || form.size() > 2 || !form.begin()->first.empty()) return std::nullopt;
  const double constant = form.begin()->second;
  if (form.size() == 1) return constant_form(1 / constant);
  const auto& [symbols, coefficient] = *form.rbegin();
  if (symbols.size() != 1 || symbols[0] == 0 || coefficient != constant) return std::nullopt;
  const auto& [function, argument] = applications_[symbols[0] - 1];
  if (function != Function::exp) return std::nullopt;
  return 1 / constant * sigmoid(-1 * argument);
}

Form Algebra::symbol(Function function, const Form& argument) {
  const auto found = std::ranges::find_if(applications_, [&](const auto& known) {
    return known.first == function && is_close(known.second, argument);
  });
  const auto index = static_cast<std::size_t>(found - applications_.begin());
  if (found == applications_.end()) applications_.emplace_back(function, argument);
  return {{std::vector{index + 1}, 1}};
}

Form Algebra::odd(Function function, const Form& argument) {
  const double sign = !argument.empty() && argument.begin()->second < 0 ? -1 : 1;
  return sign * symbol(function, sign * argument);
}

}  // namespace hilo::passes::fusion
