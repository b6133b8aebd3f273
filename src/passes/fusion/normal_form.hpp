// Functions of one variable in a form that does not depend on how they were spelt.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace hilo::passes::fusion {

/// A polynomial in the variable and in functions of other forms: a coefficient for each sorted list of the
/// symbols that `Algebra` hands out.
using Form = std::map<std::vector<std::size_t>, double>;

Form constant_form(double value);
Form variable_form();
Form operator+(Form a, const Form& b);
Form operator*(const Form& a, const Form& b);
Form operator*(double factor, const Form& form);
/// Coefficients may differ by about as much as a constant written with six digits does from the true one.
bool is_close(const Form& a, const Form& b);

/// Gives equal symbols to equal functions of close arguments.
class Algebra {
 public:
  Form erf(const Form& argument) { return odd(Function::erf, argument); }
  Form tanh(const Form& argument) { return odd(Function::tanh, argument); }
  Form exp(const Form& argument) { return symbol(Function::exp, argument); }
  Form sigmoid(const Form& argument);
  /// Only of a constant, and of what makes a sigmoid.
  std::optional<Form> reciprocal(const Form& form);

 private:
  enum class Function { erf, tanh, exp };

  Form symbol(Function function, const Form& argument);
  Form odd(Function function, const Form& argument);

  /// Symbol 0 is the variable, and these are the others.
  std::vector<std::pair<Function, Form>> applications_;
};

}  // namespace hilo::passes::fusion
