"""Specialises a program with Hilo's pass, and runs the result on jaxlib's XLA."""

import os
import subprocess
from pathlib import Path

import jax
import numpy as np
from jax._src.interpreters import mlir
from jax.extend.backend import get_backend, get_compile_options
from jaxlib import xla_client

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)

TOOL = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "specialize_tool"


class Refused(Exception):
    """Holds Hilo's message."""


def type_text(array):
    with mlir.make_ir_context():
        element = str(mlir.dtype_to_ir_type(array.dtype))
    return "x".join([*map(str, array.shape), element])


def specialize(path, values, arrays):
    """The text of the program for these leading values, such as "i64=3", and these arrays' types."""
    command = [TOOL, path, *values, *map(type_text, arrays)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode == 1:
        raise Refused(done.stderr)
    done.check_returncode()
    return done.stdout


def compile_text(text, partitions=1):
    backend = get_backend()
    options = get_compile_options(num_replicas=1, num_partitions=partitions)
    options.executable_build_options.use_spmd_partitioning = partitions > 1
    options.executable_build_options.use_shardy_partitioner = True
    # Only results are compared, and most of the time would go into optimising machine code.
    options.executable_build_options.debug_options.xla_backend_optimization_level = 0
    devices = xla_client.DeviceList(tuple(backend.devices()[:partitions]))
    return backend.compile_and_load(text, devices, options)


def run(text, arrays):
    with jax.enable_x64():
        inputs = [jax.device_put(array) for array in arrays]
        return [np.asarray(result) for result in compile_text(text).execute(inputs)]
