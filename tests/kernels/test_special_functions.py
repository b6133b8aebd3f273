"""cpu_lgamma_ffi and cpu_digamma_ffi, against SciPy."""

import jax
import ml_dtypes
import numpy as np
from referee import Case, run_on_hilo
from scipy import special

POLES = [-1, -2, -64]
EDGES = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, 2, 1.4616321449683623, 1e30, -1e30, 1e-30, -1e-30, *POLES]
POINTS = np.concatenate(
    [EDGES, np.random.default_rng(1).uniform(-30, 30, 5000), np.geomspace(1e-8, 1e8, 200)]
)


def log_gamma(x):
    return np.where(np.isinf(x), np.inf, special.gammaln(x))


def case_for(name, x, dtype):
    def function(x):
        x = x.astype(dtype)
        return x.astype(np.float64), jax.ffi.ffi_call(f"cpu_{name}_ffi", x)(x).astype(np.float64)

    return Case(name, function, [x])


def test_values_in_each_type():
    types = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2]
    kinds = [(*pair, dtype) for pair in [("lgamma", log_gamma), ("digamma", special.psi)] for dtype in types]
    results, _ = run_on_hilo([case_for(name, POINTS, dtype) for name, _, dtype in kinds])
    for (name, reference, dtype), (x, y) in zip(kinds, results, strict=True):
        with np.errstate(over="ignore"):
            expected = reference(x).astype(dtype).astype(np.float64)
        # SciPy's own reflection loses digits near the poles and zeros.
        tolerance = max(float(ml_dtypes.finfo(dtype).eps), 1e-12)
        np.testing.assert_allclose(y, expected, rtol=tolerance, atol=1e-13, err_msg=f"{name} of {dtype}")


def test_scalar_and_empty_arrays():
    cases = [case_for("lgamma", np.full(shape, 4.0), np.float32) for shape in [(), (3, 0), (1, 2, 1)]]
    for case, (_, y) in zip(cases, run_on_hilo(cases)[0], strict=True):
        np.testing.assert_array_equal(y, np.full_like(case.arguments[0], np.float32(np.log(6))), strict=True)
