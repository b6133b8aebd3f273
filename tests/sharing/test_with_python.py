"""Arrays that cross between Hilo and NumPy or JAX, in one process."""

import ctypes
import os
import weakref
from multiprocessing import shared_memory
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.arrays import DTYPES, sample

jax.config.update("jax_enable_x64", True)

POINTER = ctypes.c_void_p
# PyDLL keeps the interpreter's lock, which a producer's deleter may need.
BRIDGE = ctypes.PyDLL(str(Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests/sharing_bridge.so"))
CAPSULE_NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
USED_NAMES = {True: b"used_dltensor_versioned", False: b"used_dltensor"}

NUMPY_TYPES = [name for name, dtype in DTYPES.items() if dtype.type.__module__ == "numpy"]
JAX_TYPES = [name for name in DTYPES if name not in ("i2", "i4", "ui2", "ui4")]


def call(function, *arguments, gives=POINTER):
    function.restype = gives
    return function(*arguments)


def type_name(array):
    element = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
    return "".join(f"{size}x" for size in array.shape) + element


class Buffer:
    def __init__(self, pointer):
        assert pointer, call(BRIDGE.last_error, gives=ctypes.c_char_p)
        self.pointer = POINTER(pointer)
        self.free = weakref.finalize(self, BRIDGE.destroy, self.pointer)

    @classmethod
    def upload(cls, array):
        return cls(call(BRIDGE.upload, type_name(array).encode(), array.tobytes()))

    @classmethod
    def take(cls, array, versioned):
        capsule = ctypes.py_object(array.__dlpack__(max_version=(1, 1) if versioned else None))
        tensor = call(ctypes.pythonapi.PyCapsule_GetPointer, capsule, CAPSULE_NAMES[versioned])
        ctypes.pythonapi.PyCapsule_SetName(capsule, USED_NAMES[versioned])
        return cls(call(BRIDGE.import_versioned if versioned else BRIDGE.import_legacy, POINTER(tensor)))

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, max_version=None, **_):
        versioned = max_version is not None and max_version[0] >= 1
        tensor = call(BRIDGE.export_versioned if versioned else BRIDGE.export_legacy, self.pointer)
        name = CAPSULE_NAMES[versioned]
        return call(ctypes.pythonapi.PyCapsule_New, POINTER(tensor), name, None, gives=ctypes.py_object)

    @property
    def address(self):
        return call(BRIDGE.address_of, self.pointer)

    def squared_in_place(self):
        return Buffer(call(BRIDGE.square_in_place, self.pointer))

    def assert_holds(self, array):
        assert call(BRIDGE.type_of, self.pointer, gives=ctypes.c_char_p).decode() == type_name(array)
        assert ctypes.string_at(self.address, array.nbytes) == array.tobytes()


def placed(array, offset=0):
    """A copy that starts `offset` bytes past a multiple of 64."""
    room = np.zeros(array.nbytes + 128, np.uint8)
    start = -room.ctypes.data % 64 + offset
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize("versioned", [True, False])
@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_numpy_lends_its_memory(name, versioned):
    array = placed(sample(name))
    buffer = Buffer.take(array, versioned)
    buffer.assert_holds(array)
    assert buffer.address == array.ctypes.data


@pytest.mark.parametrize("shape", [(2, 3, 4), (), (0, 3), (1, 5, 1)])
@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_numpy_borrows_read_only(name, shape):
    expected = sample(name, shape)
    buffer = Buffer.upload(expected)
    array = np.from_dlpack(buffer)
    np.testing.assert_array_equal(array, expected, strict=True)
    assert array.size == 0 or (array.ctypes.data == buffer.address and not array.flags.writeable)


@pytest.mark.parametrize("name", JAX_TYPES)
def test_jax_lends_its_memory(name):
    array = jnp.array(sample(name))
    buffer = Buffer.take(array, versioned=False)
    buffer.assert_holds(sample(name))
    assert name == "f4E2M1FN" or buffer.address == array.unsafe_buffer_pointer()


@pytest.mark.parametrize("name", [name for name in JAX_TYPES if name != "f4E2M1FN"])  # JAX only exports that.
def test_jax_borrows(name):
    buffer = Buffer.upload(sample(name))
    array = jax.dlpack.from_dlpack(buffer)
    assert (array.dtype, array.shape) == (DTYPES[name], sample(name).shape)
    assert np.asarray(array).tobytes() == sample(name).tobytes()
    assert array.unsafe_buffer_pointer() == buffer.address


VIEWS = {
    "transposed": lambda a: a.transpose(2, 0, 1),
    "column-major": np.asfortranarray,
    "stepped": lambda a: a[:, ::2, 1:],
    "rows": lambda a: a[:, 1:],
    "reversed": lambda a: a[::-1, :, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[0, :, :1], (2, 3, 4)),
    "one element": lambda a: a[1:, 2:, 3:],
    "scalar": lambda a: a[1, 1, 1, ...],
    "empty": lambda a: a[:, :0],
    "misaligned": lambda a: placed(a, 16),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["i1", "i8", "f16", "f32", "i64", "complex<f64>"])
def test_any_view_arrives_in_row_major_order(name, view):
    array = VIEWS[view](placed(sample(name)))
    Buffer.take(array, versioned=True).assert_holds(array)


def test_a_read_only_array_is_used_in_place_and_survives_a_donation():
    array = placed(sample("f32"))
    array.flags.writeable = False
    buffer = Buffer.take(array, versioned=True)
    assert buffer.address == array.ctypes.data
    buffer.squared_in_place().assert_holds(sample("f32") ** 2)
    np.testing.assert_array_equal(array, sample("f32"))


def test_each_side_keeps_the_others_memory_just_long_enough():
    array = placed(sample("f32"))
    alive = weakref.ref(array)
    buffer = Buffer.take(array, versioned=True)
    del array
    assert alive() is not None
    buffer.free()
    assert alive() is None

    before = call(BRIDGE.live_bytes, gives=ctypes.c_size_t)
    buffer = Buffer.upload(sample("f32"))
    borrowed = np.from_dlpack(buffer)
    buffer.squared_in_place().free()
    np.testing.assert_array_equal(borrowed, sample("f32"))
    del borrowed
    assert call(BRIDGE.live_bytes, gives=ctypes.c_size_t) == before


def test_shared_memory_is_plain_row_major_bytes_both_ways():
    array = sample("f64")
    buffer = Buffer.upload(array)
    name = call(BRIDGE.export_name, buffer.pointer, gives=ctypes.c_char_p).decode()
    assert Path(f"/dev/shm{name}").read_bytes() == array.tobytes()

    theirs = shared_memory.SharedMemory(create=True, size=array.nbytes)
    try:
        theirs.buf[:] = array.tobytes()
        Buffer(call(BRIDGE.import_name, type_name(array).encode(), theirs.name.encode())).assert_holds(array)
    finally:
        theirs.close()
        theirs.unlink()
