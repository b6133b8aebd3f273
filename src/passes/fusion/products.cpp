// Products with a weight.
#include <algorithm>
#include <unordered_map>

#include "core/text.hpp"
#include "passes/fusion/arithmetic.hpp"
#include "passes/fusion/epilogue.hpp"
#include "passes/fusion/patterns.hpp"

namespace hilo::passes::fusion {
namespace {

using transforms::concatenated;
using transforms::picked;

// Bounds the search for products that share an input.
constexpr std::size_t most_merged = 16;

struct Product {
  const ir::Op* op;
  ArrayAccess x;        ///< Rows by depth.
  ArrayAccess weights;  ///< Depth by columns.
  ArrayAccess result;   ///< Rows by columns.

  Index rows() const { return size_of(x.axes[0]); }
  Index depth() const { return size_of(x.axes[1]); }
  Index columns() const { return size_of(weights.axes[1]); }
};

std::optional<Product> product_at(Rewriter& rewriter, const ir::Op& op) {
  const auto sides = sides_of(op);
  if (!sides) return std::nullopt;
  const bool is_weight_first = rewriter.is_weight(op.operand(0));
  const DotSide& x = (*sides)[is_weight_first ? 1 : 0];
  const DotSide& w = (*sides)[is_weight_first ? 0 : 1];
  if (!rewriter.is_weight(w.array)) return std::nullopt;

  Dims order = transforms::range(0, std::ssize(x.contracting));
  std::ranges::sort(order, {}, [&](Index i) { return x.contracting[i]; });
  // A batch that repeats one matrix is just more rows.
  const ArrayAccess batched = whole(w.array, {w.batch, picked(w.contracting, order), w.free});
  if (!is_broadcast(peeled(batched).axes[0])) return std::nullopt;
  const auto weights = covering(batched.without(0));
  const auto input = covering(whole(x.array, {concatenated(x.batch, x.free), picked(x.contracting, order)}));
  if (!weights || !input) return std::nullopt;
  const Product product{
      &op, *input, *weights,
      whole(op.result(), {concatenated(x.batch_in_result, x.free_in_result), w.free_in_result})};
  const bool is_worth_it =
      product.columns() >= least_columns && product.depth() >= least_depth &&
      work_of({product.rows(), product.depth(), product.columns()}) >= least_multiplications;
  return is_worth_it ? std::optional(product) : std::nullopt;
}

Call linear_call(Rewriter& rewriter, const Product& first, const std::vector<ArrayAccess>& matrices,
                 Index columns) {
  Call call{fused::linear_target,
            formatted("{0}x{1} by {1}x{2}", first.rows(), first.depth(), columns),
            {gathered(first.x)}};
  call.set("depth", first.depth());
  call.set("columns", columns);
  rewriter.add_weights(call, matrices, *first.op);
  return call;
}

struct Member {
  Product product;
  Epilogue epilogue;
};

bool can_merge(Rewriter& rewriter, const Epilogue& epilogue) {
  return are_fixed(rewriter, epilogue.bias) && epilogue.scale.empty() && epilogue.shift.empty() &&
         !epilogue.activation && !epilogue.residual;
}

// One call in the place of the first member. Attention reads its slices where they are.
void merge(Rewriter& rewriter, const std::vector<Member>& members) {
  const Product& first = members[0].product;
  const bool has_bias =
      std::ranges::any_of(members, [](const Member& m) { return !m.epilogue.bias.empty(); });
  Terms results;
  {
    const Scope scope = rewriter.before(first.op->result());
    std::vector<ArrayAccess> matrices;
    Terms biases;
    Dims starts{0};
    for (const auto& [product, epilogue] : members) {
      matrices.push_back(product.weights);
      starts.push_back(starts.back() + product.columns());
      const ir::Type vector = ir::Type::tensor(DType::f32, {product.columns()});
      if (has_bias) biases.push_back(or_zeros(sum_of(rewriter, epilogue.bias), vector));
    }
    Call call = linear_call(rewriter, first, matrices, starts.back());
    call.parts.push_back(formatted("{} merged", members.size()));
    if (has_bias) call.add_optional("bias", rewriter.hoisted(concatenate(biases, 0)));
    const Term all = rewriter.add(std::move(call), {{first.rows(), starts.back()}})[0];
    for (std::size_t i = 0; i < members.size(); ++i)
      results.push_back(scattered(slice_axis(all, 1, starts[i], starts[i + 1]), members[i].epilogue.result));
  }
  for (std::size_t i = 0; i < members.size(); ++i)
    rewriter.replace(members[i].epilogue.result.array, results[i]);
}

// `first`, then those of `later` that can share a call with it.
std::vector<Member> members_with(Rewriter& rewriter, const Member& first,
                                 std::span<const ir::Op* const> later) {
  std::vector<Member> members{first};
  if (!can_merge(rewriter, first.epilogue)) return members;
  const ir::Op& op = *first.product.op;
  for (const ir::Op* other : later.first(std::min(later.size(), most_merged))) {
    if (other->parent() != op.parent() || wants_full_precision(*other) != wants_full_precision(op)) continue;
    const std::optional<Product> product = product_at(rewriter, *other);
    if (!product || !reads_same(product->x, first.product.x)) continue;
    const Epilogue epilogue = epilogue_of(rewriter, product->result);
    if (can_merge(rewriter, epilogue)) members.push_back({*product, epilogue});
  }
  return members;
}

}  // namespace

void fuse_products(Rewriter& rewriter) {
  using Readers = std::vector<const ir::Op*>;
  std::unordered_map<const ir::Value*, Readers> by_input;
  std::unordered_map<const ir::Op*, std::pair<const Readers*, std::size_t>> places;
  rewriter.for_each({OpKind::dot_general, OpKind::dot}, [&](const ir::Op& op) {
    if (const std::optional<Product> product = product_at(rewriter, op)) {
      Readers& readers = by_input[peeled(product->x).array];
      places[&op] = {&readers, readers.size()};
      readers.push_back(&op);
    }
  });
  rewriter.for_each({OpKind::dot_general, OpKind::dot}, [&](const ir::Op& op) {
    const std::optional<Product> product = places.contains(&op) ? product_at(rewriter, op) : std::nullopt;
    if (!product) return;
    const Epilogue epilogue = epilogue_of(rewriter, product->result);
    const auto [readers, place] = places[&op];
    const auto members = members_with(rewriter, {*product, epilogue}, std::span(*readers).subspan(place + 1));
    if (members.size() > 1) return merge(rewriter, members);
    const Scope scope = rewriter.before(epilogue.result.array);
    finish_call(rewriter, linear_call(rewriter, *product, {product->weights}, product->columns()), epilogue,
                {product->rows(), product->columns()});
  });
}

}  // namespace hilo::passes::fusion
