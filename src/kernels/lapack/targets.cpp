#include "kernels/lapack/targets.hpp"

#include "core/text.hpp"
#include "kernels/lapack/kernels.hpp"
#include "kernels/lapack/untyped.hpp"

namespace hilo::kernels::lapack {
namespace {

struct Family {
  Routine routine;
  void (*kernel)(Call&);
  void (*untyped)(HostCall&, DType) = nullptr;
};

constexpr Family families[] = {
    {Routine::gees, gees, untyped_gees},
    {Routine::geev, geev, untyped_geev},
    {Routine::gehrd, gehrd, untyped_gehrd},
    {Routine::geqp3, geqp3},
    {Routine::geqrf, geqrf},
    {Routine::gesdd, gesdd},
    {Routine::gesvd, gesvd},
    {Routine::getrf, getrf},
    {Routine::gtsv, gtsv},
    {Routine::orgqr, orgqr},
    {Routine::ormqr, ormqr},
    {Routine::potrf, potrf, untyped_potrf},
    {Routine::syevd, syevd},
    {Routine::sytrd, sytrd, untyped_sytrd},
    {Routine::trsm, trsm, untyped_trsm},
};

}  // namespace

void add_targets(NamedKernels& kernels) {
  kernels.emplace_back("tridiagonal_solve_perturbed_ffi", [](HostCall& host) {
    Call call(host, host.operand(0).dtype());
    perturbed_gtsv(call);
  });
  for (const Family& family : families) {
    for (const DType dtype : element_types) {
      const std::string name = name_of(family.routine, dtype);
      kernels.emplace_back(formatted("lapack_{}_ffi", name), [kernel = family.kernel, dtype](HostCall& host) {
        Call call(host, dtype);
        kernel(call);
      });
      if (family.untyped == nullptr) continue;
      kernels.emplace_back((family.routine == Routine::trsm ? "blas_" : "lapack_") + name,
                           [kernel = family.untyped, dtype](HostCall& host) { kernel(host, dtype); });
    }
  }
}

}  // namespace hilo::kernels::lapack
