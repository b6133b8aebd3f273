// What the pass promises of the module, and forms that JAX does not write.
#include <algorithm>

#include "core/text.hpp"
#include "ir/printer.hpp"
#include "ir/text_reader.hpp"
#include "ir/verifier.hpp"
#include "passes/fusion/fuse.hpp"
#include "support/support.hpp"

namespace hilo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// In `text`, M stands for the type of a 32 by 32 matrix, and V for that of a vector.
ir::Module module_of(std::string_view text) {
  std::string expanded;
  for (const char letter : text)
    expanded += letter == 'M'   ? "tensor<32x32xf32>"
                : letter == 'V' ? "tensor<32xf32>"
                                : std::string(1, letter);
  return ir::read_text(expanded);
}

/// All arguments but the first are bound.
std::vector<std::string> calls_of(ir::Module& module) {
  std::vector<bool> is_bound(module.function("main").argument_types().size(), true);
  is_bound[0] = false;
  std::vector<std::string> calls;
  for (const passes::FusedCall& call : passes::fuse(module, {is_bound}))
    calls.push_back(call.kernel + ' ' + joined(call.parts, " "));
  ir::verify(module);
  return calls;
}

std::size_t count_of(const ir::Module& module, ir::OpKind kind) {
  std::size_t count = 0;
  ir::walk(module, [&](const ir::Op& op) { count += op.is(kind) ? 1 : 0; });
  return count;
}

TEST(Fuse, LeavesAModuleWithNothingToFuseAsItIs) {
  ir::Module module = module_of(R"(
    func.func @main(%x: M) -> M {
      %one = stablehlo.constant dense<1.0> : M
      %same = stablehlo.multiply %x, %one : M
      %y = call @square(%same) : (M) -> M
      return %y : M
    }
    func.func private @square(%x: M) -> M {
      %y = stablehlo.dot %x, %x : (M, M) -> M
      return %y : M
    })");
  const std::string before = ir::print(module);
  EXPECT_THAT(calls_of(module), IsEmpty());
  EXPECT_EQ(ir::print(module), before);
}

TEST(Fuse, KnowsTheOpsOfOtherExporters) {
  ir::Module module = module_of(R"(
    func.func @main(%x: M, %w: M, %v: V) -> M {
      %0 = stablehlo.dot %x, %w : (M, M) -> M
      %1 = "stablehlo.batch_norm_inference"(%0, %v, %v, %v, %v) {epsilon = 0.1 : f32, feature_index = 1 : i64}
          : (M, V, V, V, V) -> M
      %half = stablehlo.constant dense<0.5> : M
      %root = stablehlo.sqrt %half : M
      %2 = stablehlo.multiply %1, %root : M
      %3 = stablehlo.custom_call @mhlo.erf(%2) {mhlo.attributes = {}, mhlo.version = 1 : i64} : (M) -> M
      %4 = stablehlo.multiply %3, %half : M
      %5 = stablehlo.add %4, %half : M
      %6 = stablehlo.multiply %5, %1 : M
      return %6 : M
    })");
  EXPECT_THAT(calls_of(module), ElementsAre("linear bias scale shift gelu"));
  EXPECT_THAT(ir::print(module), Not(HasSubstr("mhlo.erf")));
}

TEST(Fuse, KeepsAWayOfRounding) {
  ir::Module module = module_of(R"(
    func.func @main(%x: M, %w: M) -> M {
      %0 = stablehlo.dot %x, %w : (M, M) -> M
      %big = stablehlo.constant dense<12582912.0> : M
      %1 = stablehlo.add %0, %big : M
      %2 = stablehlo.subtract %1, %big : M
      %3 = stablehlo.tanh %2 : M
      return %3 : M
    })");
  EXPECT_THAT(calls_of(module), ElementsAre("linear bias shift tanh"));
}

TEST(Fuse, PacksASharedWeightOnceAndCancelsTransposes) {
  constexpr std::size_t layers = 500;
  std::string text = "func.func @main(%x0: M, %w: M) -> M {\n";
  for (std::size_t i = 0; i < layers; ++i)
    text += formatted("%x{} = stablehlo.dot %w, %x{} : (M, M) -> M\n", i + 1, i);
  ir::Module module = module_of(text + formatted("return %x{} : M }}", layers));
  EXPECT_EQ(calls_of(module).size(), layers);
  EXPECT_EQ(count_of(module, ir::OpKind::custom_call), layers + 1);
  EXPECT_EQ(count_of(module, ir::OpKind::transpose), 2);
}

TEST(Fuse, KeepsTheLayoutOfACallUntilTheNext) {
  ir::Module module = module_of(R"(
    func.func @main(%x: M, %w: M, %v: V) -> M {
      %0 = stablehlo.dot %w, %x : (M, M) -> M
      %1 = stablehlo.broadcast_in_dim %v, dims = [1] : (V) -> M
      %2 = stablehlo.compare GT, %0, %1 : (M, M) -> tensor<32x32xi1>
      %3 = stablehlo.select %2, %0, %1 : tensor<32x32xi1>, M
      %4 = stablehlo.dot %w, %3 : (M, M) -> M
      return %4 : M
    })");
  EXPECT_THAT(calls_of(module), ElementsAre("linear ", "linear "));
  EXPECT_EQ(count_of(module, ir::OpKind::transpose), 2);
}

TEST(Fuse, DoesNotInlineCallsThatDoubleAtEachLevel) {
  constexpr int levels = 60;
  std::string text = R"(
    func.func @main(%x: M, %w: M) -> M {
      %0 = stablehlo.dot %x, %w : (M, M) -> M
      %1 = call @f0(%0) : (M) -> M
      return %1 : M
    })";
  for (int i = 0; i < levels; ++i) {
    text += formatted(R"(
      func.func private @f{0}(%x: M) -> M {{
        %0 = call @f{1}(%x) : (M) -> M
        %1 = call @f{1}(%0) : (M) -> M
        return %1 : M
      }})",
                      i, i + 1);
  }
  ir::Module module =
      module_of(text + formatted("func.func private @f{}(%x: M) -> M {{ return %x : M }}", levels));
  EXPECT_THAT(calls_of(module), ElementsAre("linear "));
  EXPECT_EQ(module.functions().size(), levels + 2);
}

}  // namespace
}  // namespace hilo::test
