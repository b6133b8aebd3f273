#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hilo/api.hpp>
#include <hilo/by_name.hpp>
#include <hilo/program.hpp>
#include <hilo/value.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace hilo {

namespace detail {
class BuilderState;
}

/// A Type, or one that only MLIR can spell, such as a tuple or a quantised tensor.
using AnyType = std::variant<Type, Mlir>;

/// A region that a Builder has ended. It can be used, any number of times, where the Values that it uses can.
class HILO_API Region {
 public:
  /// Adds a copy of its ops to the current trace, so a Region is a FlatFunction.
  Values operator()(const Values& arguments) const;

 private:
  friend class detail::BuilderState;
  Region(std::weak_ptr<detail::BuilderState> owner, std::size_t index)
      : owner_(std::move(owner)), index_(index) {}

  std::weak_ptr<detail::BuilderState> owner_;
  std::size_t index_;
};

/// The parts of an op besides its operands.
struct OpParts {
  /// A typed value takes the form that the op wants: a string may be an enumerator or a function's name.
  Attributes attributes = {};
  /// Needed where they do not follow from the rest, as for a reshape, a convert or a custom call.
  std::vector<AnyType> results = {};
  std::vector<Region> regions = {};
};

/// Builds a module call by call: for several functions, for ops that have no operation, and for other
/// languages. Ops go into the function or region that was begun last. A call that throws changes nothing that
/// the program does. Copies of a Builder are the same builder; any thread may use it, and calls take turns.
class HILO_API Builder {
 public:
  explicit Builder(std::string module_name = {});
  Builder(const Builder&) = default;
  Builder& operator=(const Builder&) = default;

  enum class Linkage { is_public, is_private };

  /// Gives the arguments. A function may be begun inside another, but cannot use that one's Values.
  Values begin_function(std::string name, const std::vector<AnyType>& arguments,
                        Linkage linkage = Linkage::is_public);
  void end_function(const Operands& results);
  /// Calls a function that has ended.
  Values call(std::string_view function, const Operands& arguments);

  /// A region may use the Values around it.
  Values begin_region(const std::vector<AnyType>& arguments);
  Region end_region(const Operands& results);

  /// Adds an op by its full name, such as "stablehlo.add", with no promotion or broadcasting. One that Hilo
  /// knows is checked, and any other goes to the engine as it is.
  Values op(std::string_view name, const Operands& operands, const OpParts& parts = {});
  /// `apply_operation`, in this builder.
  Values apply(std::string_view operation, const Operands& operands, const Attributes& attributes = {},
               const std::vector<FlatFunction>& functions = {});
  /// Calls `work` with this builder as the thread's trace, so that it can use operators and operations.
  void build(const std::function<void()>& work);

  /// Names such as "tf.aliasing_output" and "sdy.sharding". The function must have been begun; for a result,
  /// ended.
  void set_argument_attribute(std::string_view function, std::size_t index, std::string_view name,
                              const Attribute& value);
  void set_result_attribute(std::string_view function, std::size_t index, std::string_view name,
                            const Attribute& value);
  void set_module_attribute(std::string_view name, const Attribute& value);
  /// A mesh of devices for shardings to name: each axis has a name and a size.
  void add_mesh(std::string name, const std::vector<std::pair<std::string, std::int64_t>>& axes);

  /// MLIR's spelling, for any Value that can be used here.
  std::string type_text(const Value& value) const;
  /// The module so far. No function can be open.
  std::string to_text() const;
  /// The same as a Program, without what no public function uses. The builder can go on.
  Program program() const;

 private:
  std::shared_ptr<detail::BuilderState> state_;
};

}  // namespace hilo
