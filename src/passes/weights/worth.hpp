// Whether it pays to compute a fixed value once and to store it.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "passes/weights/fixed_values.hpp"

namespace hilo::passes {

/// What the users of a value need of it, from least to most.
enum class Need : std::uint8_t {
  none,
  elements,  ///< They can compute each element where they use it, as elementwise ops and gathers do.
  array,     ///< They read it from memory, as products and custom calls do.
};

/// What an op needs of its inputs, if its own users have this need.
Need need_of_inputs(const ir::Op& op, Need of_results);

class Worth {
 public:
  Worth(const FixedValues& fixed, bool may_widen);

  // These take a fixed op.
  bool is_worth_storing(const ir::Op& op, Need need) const;
  /// Whether steps that all need the op's results should get them from one step.
  bool is_worth_sharing(const ir::Op& op) const;

 private:
  struct Facts {
    /// How many elements may be stored for the value. It has more only if it repeats those of its weights.
    std::int64_t allowance = 0;
    /// The longest chain of ops from a weight.
    std::size_t depth = 0;
  };

  Facts facts_of(const ir::Value* value) const;
  std::int64_t allowance_of(const ir::Op& op) const;
  bool can_be_stored(const ir::Op& op) const;

  const FixedValues& fixed_;
  bool may_widen_;
  std::unordered_map<const ir::Op*, Facts> facts_;
};

}  // namespace hilo::passes
