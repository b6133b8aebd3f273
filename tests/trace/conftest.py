import os
from pathlib import Path

import jax
import numpy as np
import pytest
from cases import Tool

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session")
def tool():
    running = Tool(Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "operation_tool")
    yield running
    running.close()


@pytest.fixture(autouse=True)
def quiet_referee():
    with np.errstate(all="ignore"):
        yield
