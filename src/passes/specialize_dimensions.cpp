#include "passes/specialize_dimensions.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "core/fail.hpp"

namespace hilo::passes {
namespace {

/// What is known of an expression: `offset + slope * unknown`, where `unknown` is a variable with no value.
struct Linear {
  std::int64_t offset = 0;
  std::int64_t slope = 0;
  std::string_view unknown = {};
  /// False where it depends on two unknowns, or on one in any other way.
  bool is_linear = true;

  bool is_known() const { return is_linear && slope == 0; }
};

constexpr Linear nonlinear{.is_linear = false};

/// Reads an expression and evaluates it as far as the values allow.
class Evaluator {
 public:
  Evaluator(std::string_view text, const DimensionValues& values)
      : text_(text), rest_(text), values_(values) {
    result_ = sum(0);
    if (!trimmed(rest_).empty()) malformed();
  }

  const Linear& result() const { return result_; }
  /// Every variable that it names, with repeats.
  const std::vector<std::string_view>& variables() const { return variables_; }

 private:
  static constexpr int deepest = 64;

  [[noreturn]] void refuse(std::string_view reason) const {
    fail(ErrorCode::invalid_argument, "the dimension {} {}", in_quotes(text_), reason);
  }
  [[noreturn]] void malformed() const { refuse("is not an expression over dimension variables"); }

  std::int64_t plus(std::int64_t a, std::int64_t b) const {
    if (__builtin_add_overflow(a, b, &a)) refuse("overflows");
    return a;
  }
  std::int64_t times(std::int64_t a, std::int64_t b) const {
    if (__builtin_mul_overflow(a, b, &a)) refuse("overflows");
    return a;
  }

  Linear plus(const Linear& a, const Linear& b) const {
    if (!a.is_linear || !b.is_linear || (a.slope != 0 && b.slope != 0 && a.unknown != b.unknown)) {
      return nonlinear;
    }
    return {plus(a.offset, b.offset), plus(a.slope, b.slope), a.slope != 0 ? a.unknown : b.unknown};
  }
  Linear times(const Linear& a, const Linear& b) const {
    const auto& [factor, other] = a.is_known() ? std::tie(a, b) : std::tie(b, a);
    if (!factor.is_known() || !other.is_linear) return nonlinear;
    return {times(other.offset, factor.offset), times(other.slope, factor.offset), other.unknown};
  }

  bool take(char wanted) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(char wanted) {
    if (!take(wanted)) malformed();
  }
  /// A name or a number. JAX's names are Python's, so they may hold letters beyond ASCII.
  std::string_view word() {
    rest_ = trimmed(rest_);
    const auto end = std::ranges::find_if_not(rest_, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter > 127;
    });
    const std::string_view taken(rest_.begin(), end);
    if (taken.empty()) malformed();
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::int64_t number(std::string_view digits) const {
    const auto value = parse_integer(digits);
    if (!value) malformed();
    return *value;
  }

  Linear sum(int depth) {
    if (depth > deepest) refuse("nests too deeply");
    Linear total;
    bool is_negative = take('-');
    do {
      total = plus(total, times(product(depth), Linear{is_negative ? -1 : 1}));
      is_negative = take('-');
    } while (is_negative || take('+'));
    return total;
  }

  Linear product(int depth) {
    Linear total = power(depth);
    while (take('*')) total = times(total, power(depth));
    return total;
  }

  Linear power(int depth) {
    Linear base = atom(depth);
    if (!take('^')) return base;
    Linear total{1};
    for (std::int64_t exponent = number(word()); exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) total = times(total, base);
      if (exponent > 1) base = times(base, base);
    }
    return total;
  }

  Linear atom(int depth) {
    if (take('(')) {
      const Linear inner = sum(depth + 1);
      expect(')');
      return inner;
    }
    const std::string_view name = word();
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) return {number(name)};
    if (take('(')) return call(name, depth);
    variables_.push_back(name);
    const auto found = values_.find(name);
    return found == values_.end() ? Linear{0, 1, name} : Linear{found->second};
  }

  Linear call(std::string_view name, int depth) {
    if (name != "floordiv" && name != "mod" && name != "max" && name != "min") malformed();
    const Linear first = sum(depth + 1);
    expect(',');
    const Linear second = sum(depth + 1);
    expect(')');
    if (!first.is_known() || !second.is_known()) return nonlinear;
    const std::int64_t a = first.offset;
    const std::int64_t b = second.offset;
    if (name == "max") return {std::max(a, b)};
    if (name == "min") return {std::min(a, b)};
    if (b == 0) refuse("divides by zero");
    if (b == -1) return {name == "mod" ? 0 : times(a, b)};
    // As in Python, the quotient rounds down and the remainder has the divisor's sign.
    const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
    return {name == "mod" ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0)};
  }

  std::string_view text_;
  std::string_view rest_;
  const DimensionValues& values_;
  std::vector<std::string_view> variables_;
  Linear result_;
};

/// That a named dimension of an argument has the size which was passed.
struct Equation {
  std::size_t argument;
  std::size_t axis;
  std::string_view expression;
  std::int64_t size;
};

std::string argument_label(std::span<const Parameter> declared, std::size_t index) {
  const std::string& name = declared[index].name;
  return name.empty() ? formatted("argument {}", index)
                      : formatted("argument {} ({})", index, in_quotes(name));
}

/// Checks all but the named dimensions, and lists those.
std::vector<Equation> equations_of(std::span<const Parameter> declared, std::span<const Type> actual) {
  if (declared.size() != actual.size()) {
    fail(ErrorCode::invalid_argument, "the function takes {}, not {}", counted(declared.size(), "argument"),
         actual.size());
  }
  std::vector<Equation> equations;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const Type& type = declared[i].type;
    if (type.rank() != actual[i].rank() || !actual[i].is_static()) {
      fail(ErrorCode::invalid_argument, "{} is {}, which does not fit {}", argument_label(declared, i),
           actual[i], type);
    }
    for (std::size_t axis = 0; axis < type.rank(); ++axis) {
      const std::int64_t size = actual[i].dims()[axis];
      if (!type.dim_name(axis).empty()) {
        equations.push_back({i, axis, type.dim_name(axis), size});
      } else if (type.dims()[axis] != Type::dynamic && type.dims()[axis] != size) {
        fail(ErrorCode::invalid_argument, "axis {} of {} has size {}, but must have size {}", axis,
             argument_label(declared, i), size, type.dims()[axis]);
      }
    }
  }
  return equations;
}

/// Checks the equation or solves it for one variable. False if it must wait for other variables.
bool settle(const Equation& equation, std::span<const Parameter> declared, DimensionValues& values) {
  const Evaluator evaluator(equation.expression, values);
  const Linear& form = evaluator.result();
  if (!form.is_linear) return false;
  const auto refuse = [&](std::string_view reason) {
    std::set<std::string> given;
    for (const std::string_view name : evaluator.variables()) {
      const auto found = values.find(name);
      if (found != values.end()) given.insert(formatted("{} = {}", name, found->second));
    }
    fail(ErrorCode::invalid_argument, "axis {} of {} has size {}, but is declared as {}, {}{}{}",
         equation.axis, argument_label(declared, equation.argument), equation.size,
         in_quotes(equation.expression), reason, given.empty() ? "" : " when ", joined(given));
  };
  if (form.is_known()) {
    if (form.offset != equation.size) refuse(formatted("which is {}", form.offset));
    return true;
  }
  std::int64_t multiple = 0;
  if (__builtin_sub_overflow(equation.size, form.offset, &multiple) || multiple % form.slope != 0) {
    refuse(formatted("and no whole {} gives that", form.unknown));
  }
  const std::int64_t value = multiple / form.slope;
  if (value < 1) refuse(formatted("so {}, which must be at least 1, would be {}", form.unknown, value));
  values.emplace(form.unknown, value);
  return true;
}

}  // namespace

std::vector<std::string> dimension_variables(std::span<const Parameter> parameters) {
  const DimensionValues none;
  std::set<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    for (std::size_t axis = 0; axis < parameter.type.rank(); ++axis) {
      const std::string_view expression = parameter.type.dim_name(axis);
      if (expression.empty()) continue;
      const Evaluator evaluator(expression, none);
      names.insert(evaluator.variables().begin(), evaluator.variables().end());
    }
  }
  return {names.begin(), names.end()};
}

DimensionValues solve_dimensions(std::span<const Parameter> declared, std::span<const Type> actual) {
  std::vector<Equation> pending = equations_of(declared, actual);
  DimensionValues values;
  while (!pending.empty()) {
    std::vector<Equation> waiting;
    for (const Equation& equation : pending) {
      if (!settle(equation, declared, values)) waiting.push_back(equation);
    }
    if (waiting.size() == pending.size()) {
      const Equation& stuck = waiting.front();
      fail(ErrorCode::invalid_argument,
           "the variables of {}, axis {} of {}, do not follow from the arguments",
           in_quotes(stuck.expression), stuck.axis, argument_label(declared, stuck.argument));
    }
    pending = std::move(waiting);
  }
  return values;
}

Type evaluate_dimensions(const Type& type, const DimensionValues& values) {
  if (type.is_static()) return type;
  Dims dims(type.dims().begin(), type.dims().end());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != Type::dynamic) continue;
    const std::string_view expression = type.dim_name(axis);
    if (expression.empty()) fail(ErrorCode::invalid_argument, "axis {} of {} has no name", axis, type);
    const Evaluator evaluator(expression, values);
    for (const std::string_view name : evaluator.variables()) {
      const auto found = values.find(name);
      if (found == values.end()) {
        fail(ErrorCode::invalid_argument, "the dimension variable {} has no value", in_quotes(name));
      }
      if (found->second < 1) {
        fail(ErrorCode::invalid_argument, "the dimension variable {} must be at least 1, not {}",
             in_quotes(name), found->second);
      }
    }
    dims[axis] = evaluator.result().offset;
    if (dims[axis] < 0) {
      fail(ErrorCode::invalid_argument, "the dimension {} has the negative size {}", in_quotes(expression),
           dims[axis]);
    }
  }
  return Type(type.dtype(), std::move(dims));
}

}  // namespace hilo::passes
