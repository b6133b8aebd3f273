// What every pattern needs to put a fused call in place of the ops that it has matched.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "passes/fusion/access.hpp"
#include "passes/fusion/dependence.hpp"
#include "passes/fusion/fuse.hpp"

namespace hilo::passes::fusion {

/// Of a size, a stride or an offset in a call.
inline constexpr Index largest_size = (Index{1} << 31) - 1;

/// A call of fused_form.hpp while it is put together.
struct Call {
  std::string_view target;
  std::string sizes;
  Terms operands = {};
  ir::Dictionary config = {};
  std::vector<std::string> parts = {};

  /// Adds an optional operand and its flag, unless it is null.
  void add_optional(const std::string& name, Term operand);
  void set(std::string_view name, Index value) { config.set(name, Attribute::integer(value)); }
  void set(std::string_view name, Dims values) { config.set(name, Attribute::integers(std::move(values))); }
  void set_real(std::string_view name, double value) { config.set(name, Attribute::floating(value)); }
  void set_flag(std::string_view name) { config.set(name, Attribute::boolean(true)); }
};

class Rewriter {
 public:
  Rewriter(ir::Module& module, const FusionRequest& request);

  bool is_fixed(const ir::Value* value) { return dependences_.of(value) != Dependence::inputs; }
  bool is_weight(const ir::Value* value) { return dependences_.of(value) == Dependence::weights; }

  /// Visits in order the ops that give one array, which depends on the inputs and is not empty. Those that
  /// are replaced in the meantime are skipped.
  void for_each(const std::function<void(ir::Op&)>& visit);
  /// Only those of these kinds that give f32, and whose arrays are not too large for a call.
  void for_each(std::initializer_list<OpKind> kinds, const std::function<void(ir::Op&)>& visit);
  /// Whether a call that was added here gives the value.
  bool is_fused(const ir::Value* value) const { return calls_.contains(value->producer()); }

  /// Adds ops just before the one that gives `value`.
  Scope before(const ir::Value* value) const { return {module_, ir::Builder::before(*value->producer())}; }
  /// If `value` is fixed, moves the ops that give it to the start of `main`, out of any loop.
  Term hoisted(Term value);
  /// Adds to `call` the packed form of covering accesses, depth by columns each, and its format. `original`
  /// is the op that they are for, which may insist on full precision.
  void add_weights(Call& call, const std::vector<ArrayAccess>& matrices, const ir::Op& original);
  /// Adds the call to the scope and to the report.
  Terms add(Call call, const std::vector<Dims>& results);
  /// Also removes the ops that only `old` needed.
  void replace(ir::Value* old, Term replacement);

  /// The report, in the order of the program.
  std::vector<FusedCall> finish();

 private:
  struct Packed {
    std::vector<ArrayAccess> matrices;
    Precision format;
    Term result;
  };

  ir::Module& module_;
  ir::Region& main_;
  Precision precision_;
  Dependences dependences_;
  /// Hoisted ops go before it.
  ir::Op* prologue_end_;
  std::unordered_set<const ir::Op*> hoisted_;
  std::unordered_map<const ir::Value*, std::vector<Packed>> packed_;
  std::unordered_map<const ir::Op*, FusedCall> calls_;
  /// Kept, so that no address in the tables above is used again.
  std::vector<std::unique_ptr<ir::Op>> removed_;
};

/// Whether a product names its algorithm. A mere `precision` gives way to the request, as it is often a
/// default.
bool wants_full_precision(const ir::Op& op);

}  // namespace hilo::passes::fusion
