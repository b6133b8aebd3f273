// vmap. A value that varies along the batch has it as its first axis; one that does not stays as it was.
#pragma once

#include <unordered_map>

#include "trace/transforms/term.hpp"

namespace hilo::transforms {

struct Batch {
  Terms terms;
  Flags is_batched;

  static Batch all(const Terms& terms) { return {terms, Flags(terms.size(), true)}; }
  void add(Term term, bool has_axis) {
    terms.push_back(term);
    is_batched.push_back(has_axis);
  }
};

/// Runs prepared regions, adding their batched ops to the scope.
class Batcher {
 public:
  struct Size {
    Index count;

    ir::Type of(const ir::Type& type) const;
    /// A term of a batch, or all of them, or the flagged ones, repeated if need be to have the batch axis.
    Term of(const Batch& batch, std::size_t index) const;
    Terms of(const Batch& batch) const;
    Terms of(const Batch& batch, const Flags& wanted) const;
  };

  explicit Batcher(Size size) : size_(size) {}

  Batch run(const ir::Region& source, const Batch& arguments);

 private:
  bool is_batched(const ir::Value* value) const;
  Batch batch_of(std::span<ir::Value* const> values) const;
  void bind(std::span<ir::Value* const> values, const Batch& batch);

  Batch batch(const ir::Op& op);
  Batch one_by_one(const ir::Op& op);
  Batch composite(const ir::Op& op);
  Batch custom_rule(const ir::Op& op);

  // In vmap_control.cpp.
  Batch branch(const ir::Op& op);
  Batch every_branch(const ir::Op& op);
  Batch loop(const ir::Op& op);
  Batch scan(const ir::Op& op);

  Size size_;
  ir::ValueMap values_;
  std::unordered_map<const ir::Value*, bool> is_batched_;
};

/// The rules for ops without control flow, where some operand is batched and no capture is. `captured` gives
/// what stands for the captures. All results are batched; there are none if no rule applies.
std::optional<Terms> batch_array_op(const ir::Op& op, const Batch& operands, Batcher::Size size,
                                    ir::ValueMap& captured);

/// Makes the batch axis a factor of another axis, inside an outer factor of `groups`; and undoes that.
Term fold_batch(Term x, Index axis, Index groups = 1);
Term unfold_batch(Term x, Index axis, Index size, Index groups = 1);

}  // namespace hilo::transforms
