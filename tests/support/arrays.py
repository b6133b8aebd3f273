"""Hilo's element types as NumPy and ml_dtypes know them."""

import ml_dtypes
import numpy as np

DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "i1": np.bool_,
        "i2": ml_dtypes.int2,
        "i4": ml_dtypes.int4,
        "i8": np.int8,
        "i16": np.int16,
        "i32": np.int32,
        "i64": np.int64,
        "ui2": ml_dtypes.uint2,
        "ui4": ml_dtypes.uint4,
        "ui8": np.uint8,
        "ui16": np.uint16,
        "ui32": np.uint32,
        "ui64": np.uint64,
        "f4E2M1FN": ml_dtypes.float4_e2m1fn,
        "f8E3M4": ml_dtypes.float8_e3m4,
        "f8E4M3": ml_dtypes.float8_e4m3,
        "f8E4M3FN": ml_dtypes.float8_e4m3fn,
        "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
        "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
        "f8E5M2": ml_dtypes.float8_e5m2,
        "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
        "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
        "f16": np.float16,
        "bf16": ml_dtypes.bfloat16,
        "f32": np.float32,
        "f64": np.float64,
        "complex<f32>": np.complex64,
        "complex<f64>": np.complex128,
    }.items()
}


def sample(name, shape=(2, 3, 4)):
    """Seeded values of a type, negative and imaginary too where it has those."""
    rng = np.random.default_rng(7)
    values = rng.uniform(-4, 4, shape)
    if name.startswith("complex"):
        values = values + 1j * rng.uniform(-4, 4, shape)
    elif name == "i1":
        values = values > 0
    elif name == "i2":
        values = values / 2
    elif name.startswith("u") or name.endswith("FNU"):
        values = abs(values)
    return np.asarray(values).astype(DTYPES[name])


def assert_same(loaded, array):
    """`loaded` is what NumPy gives back for `array`: the same bits, as raw bytes if NumPy lacks the type."""
    is_native = array.dtype.type.__module__ == "numpy"
    assert loaded.dtype == (array.dtype if is_native else np.dtype(f"V{array.itemsize}"))
    assert loaded.shape == array.shape
    assert loaded.tobytes() == array.tobytes()
