// A call on an image with channels first has a transpose on each side. Each is pushed down past the ops that
// can work in any layout, until it meets the one that undoes it.
#include <algorithm>
#include <limits>
#include <unordered_set>

#include "ir/op_table.hpp"
#include "passes/fusion/patterns.hpp"
#include "passes/fusion/scalars.hpp"

namespace hilo::passes::fusion {
namespace {

using transforms::inverse;
using transforms::picked;

ArrayAccess in_order(ir::Value* array, const Dims& order) {
  std::vector<Dims> groups;
  for (const Index dimension : order) groups.push_back({dimension});
  return whole(array, groups);
}

class Sinker {
 public:
  explicit Sinker(Rewriter& rewriter) : rewriter_(rewriter) {}

  void cancel(const ir::Op& transposition) {
    const std::optional<ArrayAccess> source = covering(whole(transposition.result()));
    if (!source || source->array == transposition.result() || !is_dense(*source)) return;
    const Scope scope = rewriter_.before(transposition.result());
    rewriter_.replace(transposition.result(), gathered(*source));
  }

  void sink_past(const ir::Op& op) {
    const bool is_elementwise =
        op.regions().empty() && op_info(arithmetic_kind(op)).has(ir::OpInfo::elementwise);
    const bool is_reduction = op.is(OpKind::reduce) && is_movable(op);
    if (!is_elementwise && !is_reduction && !op.is(OpKind::concatenate) && !op.is(OpKind::pad)) return;
    Dims order;
    for (ir::Value* operand : op.operands()) {
      if (operand->type().element_count() == 0) return;
      if (order.empty()) order = memory_order(operand);
    }
    if (order.empty()) return;
    std::vector<ArrayAccess> sources;
    for (ir::Value* operand : op.operands()) {
      const auto source = covering(in_order(operand, operand->type().rank() == 0 ? Dims() : order));
      if (!source || !(is_dense(*source) || repeats_elements(*source) || rewriter_.is_fixed(operand))) return;
      sources.push_back(*source);
    }

    const Scope scope = rewriter_.before(op.result());
    ir::ValueMap operands;
    for (std::size_t i = 0; i < sources.size(); ++i) operands.set(op.operand(i), gathered(sources[i]).get());
    ir::Op& moved = Scope::builder().clone(op, operands);
    const Dims result_order = renumber(moved, order);
    moved.result()->set_type(
        op.result()->type().with_dims(picked(dims_of(op.result()->type()), result_order)));
    sunk_.insert(moved.result());
    rewriter_.replace(op.result(), transpose(Term(moved.result()), inverse(result_order)));
  }

 private:
  // The value's dimensions, outermost first, if it is a transpose of what a call gives. Else none.
  Dims memory_order(ir::Value* value) const {
    const std::optional<ArrayAccess> source = covering(whole(value));
    if (!source || is_dense(*source) || repeats_elements(*source) ||
        !(rewriter_.is_fused(source->array) || sunk_.contains(source->array))) {
      return {};
    }
    Dims order = transforms::range(0, std::ssize(source->axes));
    std::ranges::stable_sort(order, std::greater(), [&](Index i) {
      return source->axes[i].empty() ? std::numeric_limits<Index>::max() : source->axes[i][0].stride;
    });
    const std::optional<ArrayAccess> ordered = covering(in_order(value, order));
    return ordered && is_dense(*ordered) ? order : Dims();
  }

  // Makes the op's attributes fit operands in that order, and gives the order of its result.
  static Dims renumber(ir::Op& op, const Dims& order) {
    const auto change = [&](std::string_view name, const auto& how) {
      op.attributes.set(name, Attribute::integers(how(op.attribute(name).as_integers())));
    };
    if (op.is(OpKind::concatenate)) {
      op.attributes.set("dimension",
                        Attribute::integer(inverse(order)[op.attribute("dimension").as_integer()]));
    } else if (op.is(OpKind::pad)) {
      for (const char* name : {"edge_padding_low", "edge_padding_high", "interior_padding"})
        change(name, [&](const Dims& amounts) { return picked(amounts, order); });
    } else if (op.is(OpKind::reduce)) {
      const Dims kept = transforms::other_axes(std::ssize(order), op.attribute("dimensions").as_integers());
      change("dimensions", [&](const Dims& dimensions) { return picked(inverse(order), dimensions); });
      Dims result_order;
      for (const Index dimension : order) {
        const auto found = std::ranges::find(kept, dimension);
        if (found != kept.end()) result_order.push_back(found - kept.begin());
      }
      return result_order;
    }
    return order;
  }

  Rewriter& rewriter_;
  std::unordered_set<const ir::Value*> sunk_;
};

}  // namespace

void remove_transposes(Rewriter& rewriter) {
  Sinker sinker(rewriter);
  rewriter.for_each(
      [&](const ir::Op& op) { op.is(OpKind::transpose) ? sinker.cancel(op) : sinker.sink_past(op); });
}

}  // namespace hilo::passes::fusion
