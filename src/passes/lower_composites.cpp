#include "passes/lower_composites.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "core/text.hpp"
#include "trace/linalg/matrix.hpp"
#include "trace/linalg/routines.hpp"
#include "trace/transforms/expansions.hpp"
#include "trace/transforms/marks.hpp"
#include "trace/transforms/regions.hpp"
#include "trace/transforms/scan.hpp"

namespace hilo::passes {
namespace {

using namespace transforms;

bool is_own_composite(const ir::Op& op) {
  const std::string_view name = composite_name(op);
  return name == mark::stop_gradient || name == mark::custom_jvp || name == mark::custom_vjp ||
         name == mark::exported || Call::of(op).has_value();
}

/// LAPACK's letter for an element type, or 0.
char letter_of(const ir::ElementType& element) {
  switch (element.dtype().value_or(DType::token)) {
    case DType::f32:
      return 's';
    case DType::f64:
      return 'd';
    case DType::c64:
      return 'c';
    case DType::c128:
      return 'z';
    default:
      return 0;
  }
}

bool suits_lapack(const ir::Op& op) {
  const Term last = op.operands().back();
  return has_static_types(op) && letter_of(last.element()) != 0 && product(last.dims()) != 0;
}

bool is_lapack_routine(const ir::Op& op) {
  const std::optional<Call> call = Call::of(op);
  return call && op.operands().size() == 1 && suits_lapack(op);
}

Attribute flag(char letter) { return Attribute::integer(letter, DType::u8); }

/// The first result takes the place of operand `overwritten`. Matrices are column-major.
Terms call_lapack(std::string_view routine, const Terms& operands, const ir::Types& results,
                  ir::Dictionary flags = {}, Index overwritten = 0) {
  const Index matrix_rank = operands[0].rank();
  const auto layouts = [&](const ir::Types& types) {
    std::vector<Attribute> all;
    for (const ir::Type& type : types) {
      Dims order = range(0, std::ssize(type.dims()));
      std::ranges::reverse(order);
      if (std::ssize(order) == matrix_rank) std::swap(order[0], order[1]);
      const ir::Type list = ir::Type::tensor(ir::ElementType::index(), {std::ssize(order)});
      all.push_back(Attribute::dense(ir::Elements::of_integers(list, order)));
    }
    return Attribute::list(std::move(all));
  };
  const Attribute alias = Attribute::record(
      "stablehlo.output_operand_alias",
      {{"operand_index", Attribute::integer(overwritten)},
       {"output_tuple_indices", Attribute::integers(results.size() == 1 ? Dims{} : Dims{0})}});
  const std::string target = formatted("lapack_{}{}_ffi", letter_of(operands[0].element()), routine);
  const ir::Dictionary batching{{"num_batch_dims", Attribute::string(std::to_string(matrix_rank - 2))}};
  return terms_of(Scope::builder()
                      .create(OpKind::custom_call, values_of(operands), results,
                              {{"backend_config", Attribute::string("")},
                               {"call_target_name", Attribute::string(target)},
                               {"mhlo.backend_config", Attribute::dictionary(std::move(flags))},
                               {"mhlo.frontend_attributes", Attribute::dictionary(batching)},
                               {"operand_layouts", layouts(types_of(operands))},
                               {"output_operand_aliases", Attribute::list({alias})},
                               {"result_layouts", layouts(results)}})
                      .results());
}

/// The factors of one call, by routine.
class Factorisation {
 public:
  Factorisation(Term a, Variant variant)
      : a_(a), variant_(variant), rows_(a.dim(-2)), columns_(a.dim(-1)), least_(std::min(rows_, columns_)) {}

  Terms cholesky() const {
    const Terms made = call_lapack("potrf", {a_}, {a_.type(), status()}, {{"uplo", flag('L')}});
    return {lower_triangle(or_nan(compare(made[1], "EQ", 0), {made[0]})[0])};
  }

  Terms lu() const {
    const Terms made =
        call_lapack("getrf", {a_}, {a_.type(), shaped({least_}).with_element(DType::i32), status()});
    // LAPACK lists the swaps that it made, and counts rows from 1.
    const Terms order = for_each_in_batch(made[1] - 1, a_.rank() - 2, [&](Term swaps) {
      return Scan{least_, 1}.add({iota({rows_}, 0), swaps}, [](const Terms& now) {
        const Term all = iota(now[1].dims(), 0);
        const auto placed = [&](Term array, Term at, Term from) {
          const Term is_there = compare(all, "EQ", broadcast(at, all.dims()));
          return select(is_there, broadcast(index_axis(now[1], 0, from), all.dims()), array);
        };
        return Terms{placed(placed(now[1], now[0], now[2]), now[2], now[0])};
      });
    });
    return {made[0], order[0]};
  }

  Terms qr() const {
    const Terms made = call_lapack("geqrf", {a_}, {a_.type(), shaped({least_})});
    const Index inner = variant_ == Variant::full ? rows_ : least_;
    const Term mirrors = pad_axis(top_left(made[0], rows_, least_), a_.rank() - 1, 0, inner - least_);
    return {call_lapack(a_.is_complex() ? "ungqr" : "orgqr", {mirrors, made[1]}, {mirrors.type()})[0],
            upper_triangle(top_left(made[0], inner, columns_))};
  }

  Terms eigh() const {
    const bool has_vectors = variant_ != Variant::values_only;
    const Term is_finite = finite();
    const Terms made = call_lapack(a_.is_complex() ? "heevd" : "syevd", {only_if(is_finite)},
                                   {a_.type(), values(), status()},
                                   {{"mode", flag(has_vectors ? 'V' : 'N')}, {"uplo", flag('L')}});
    return or_nan(is_finite & compare(made[2], "EQ", 0),
                  has_vectors ? Terms{made[1], made[0]} : Terms{made[1]});
  }

  Terms svd() const {
    const bool is_full = variant_ == Variant::full;
    const bool has_vectors = variant_ != Variant::values_only;
    const Term is_finite = finite();
    const Terms made = call_lapack("gesdd", {only_if(is_finite)},
                                   {a_.type(), values(), shaped({rows_, is_full ? rows_ : least_}),
                                    shaped({is_full ? columns_ : least_, columns_}), status()},
                                   {{"mode", flag(is_full       ? 'A'
                                                  : has_vectors ? 'S'
                                                                : 'N')}});
    return or_nan(is_finite & compare(made[4], "EQ", 0), part_of(made, 1, has_vectors ? 3 : 1));
  }

 private:
  ir::Type shaped(const Dims& last) const { return a_.type().with_dims(with_batch_of(a_, last)); }
  ir::Type status() const { return shaped({}).with_element(DType::i32); }
  ir::Type values() const { return shaped({least_}).with_element(real(a_).element()); }

  static Term each(Term by_matrix, Term x) {
    return broadcast(by_matrix, x.dims(), range(0, by_matrix.rank()));
  }

  // The iterative routines may never end on a matrix that is not finite, so they are given zeros instead.
  Term finite() const {
    const Term is_finite = compare(a_ * 0, "EQ", 0);
    return reduce(is_finite, range(a_.rank() - 2, a_.rank()), OpKind::and_, 1);
  }
  Term only_if(Term is_kept) const { return select(each(is_kept, a_), a_); }

  static Terms or_nan(Term is_sound, Terms results) {
    for (Term& x : results) {
      const Term nan = full_like(x, std::numeric_limits<double>::quiet_NaN());
      x = select(each(is_sound, x), x, nan);
    }
    return results;
  }

  Term a_;
  Variant variant_;
  Index rows_;
  Index columns_;
  Index least_;
};

Terms with_lapack(const ir::Op& op) {
  if (op.is(OpKind::triangular_solve)) {
    const Triangle triangle = Triangle::of(op);
    return call_lapack("trsm", terms_of(op.operands()), {op.result()->type()},
                       {{"diag", flag(triangle.has_unit_diagonal ? 'U' : 'N')},
                        {"side", flag(triangle.is_on_left ? 'L' : 'R')},
                        {"trans_x", flag(triangle.transpose == "ADJOINT" ? 'C' : triangle.transpose[0])},
                        {"uplo", flag(triangle.is_lower ? 'L' : 'U')}},
                       1);
  }
  const Call call = *Call::of(op);
  const Factorisation factorisation(op.operand(0), call.variant);
  switch (call.routine) {
    case Routine::cholesky:
      return factorisation.cholesky();
    case Routine::lu:
      return factorisation.lu();
    case Routine::qr:
      return factorisation.qr();
    case Routine::eigh:
      return factorisation.eigh();
    default:
      return factorisation.svd();
  }
}

bool any_op(const ir::Module& module, bool (*test)(const ir::Op&)) {
  bool is_found = false;
  ir::walk(module, [&](const ir::Op& op) { is_found = is_found || test(op); });
  return is_found;
}

}  // namespace

void lower_composites(ir::Module& module, const std::function<bool()>& has_lapack) {
  if (!any_op(module, is_own_composite)) return;
  const bool use_lapack = any_op(module, is_lapack_routine) && has_lapack();
  ir::walk(module, [&](ir::Op& op) {
    if (use_lapack && (is_lapack_routine(op) || (op.is(OpKind::triangular_solve) && suits_lapack(op)))) {
      const Scope scope(module, ir::Builder::before(op));
      op.replace_with(values_of(finished([&] { return with_lapack(op); })));
    } else if (is_own_composite(op)) {
      const ir::Function& body = module.function(op.attribute("decomposition").as_string());
      const ir::Values operands(op.operands().begin(), op.operands().end());
      if (body.body.size() == 1) {
        ir::inline_call(op, body);
      } else {
        op.replace_with(values_of(terms_of(ir::Builder::before(op).call(body, operands).results())));
      }
    }
  });
  ir::erase_dead_functions(module);
}

}  // namespace hilo::passes
