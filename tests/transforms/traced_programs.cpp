#include "traced_programs.hpp"

#include <hilo/linalg.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/products.hpp>
#include <hilo/ops/shapes.hpp>
#include <hilo/trace.hpp>

#include "core/fail.hpp"

namespace hilo::test {
namespace {

Value adjoint(const Value& a) { return conj(swapaxes(a, -1, -2)); }
Value energy(const Value& a) { return real(a * conj(a)); }

Values linear_algebra(std::string_view name, const Values& x) {
  const Value& a = x.at(0);
  if (name == "cholesky") return {linalg::cholesky(a)};
  if (name == "lu") return leaves_of(linalg::lu(a));
  if (name == "qr") return leaves_of(linalg::qr(a));
  if (name == "full_qr") return leaves_of(linalg::qr(a, linalg::Factors::full));
  if (name == "solve") return {linalg::solve(a, x.at(1))};
  if (name == "inv") return {linalg::inv(a)};
  if (name == "det") return {linalg::det(a)};
  if (name == "slogdet") return leaves_of(linalg::slogdet(a));
  if (name == "eigvalsh") return {linalg::eigvalsh(a)};
  if (name == "svdvals") return {linalg::svdvals(a)};
  if (name == "raw_eigh") return leaves_of(linalg::eigh(a));
  if (name == "raw_svd") return leaves_of(linalg::svd(a));
  if (name == "full_svd") return leaves_of(linalg::svd(a, linalg::Factors::full));
  if (name == "eigh") {
    const auto [w, v] = linalg::eigh(a);
    return {w, energy(v), matmul(v * expand_dims(sin(w), -2), adjoint(v))};
  }
  if (name != "svd") fail(ErrorCode::invalid_argument, "there is no function named {}", name);
  const auto [u, s, vh] = linalg::svd(a);
  return {s, energy(u), energy(vh), matmul(u, vh)};
}

}  // namespace

std::string traced_program(std::string_view request) {
  const std::vector<std::string_view> words = hilo::split(request, ' ');
  std::vector<Type> types;
  for (std::size_t i = 2; i < words.size(); ++i) types.push_back(Type::parse(words[i]));
  const auto function = [&](const Values& x) {
    return words.at(0) == "export" ? call(Program::load(words.at(1)), x) : linear_algebra(words.at(1), x);
  };
  return trace(function, types).to_text();
}

}  // namespace hilo::test
