"""One row of the model benchmark on ONNX Runtime, with its defaults and a thread for each core."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from model_cases import Array, Case

CORES = len(os.sched_getaffinity(0))


def session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    options.log_severity_level = 3
    return options


def load(case: Case, models: Path, form: Path) -> Callable[[], Array]:
    """Gives a function that calls the model, and returns its first result."""
    session = onnxruntime.InferenceSession(form, session_options(), ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    inputs = dict(zip(names, map(np.load, case.onnx_inputs(models)), strict=True))
    return lambda: session.run(None, inputs)[0]


def as_exported(case: Case, result: Array) -> Array:
    """The published MiniLM leaves the pooling to its caller. That is not timed."""
    if case.example != "similarity":
        return result
    mean = result.mean(1)
    return np.asarray(mean / np.linalg.norm(mean, axis=-1, keepdims=True))


def save_optimised(form: Path, path: Path) -> Path:
    """What ONNX Runtime has for a bundle: the optimised graph, and packed weights that it maps."""
    options = session_options()
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{path.name}.data"
    )
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    onnxruntime.InferenceSession(form, options, ["CPUExecutionProvider"])
    return path
