import os
from pathlib import Path

import pytest
from cli.conftest import cache_folder, hilo

__all__ = ["cache_folder", "hilo"]


@pytest.fixture(scope="session")
def wheels():
    """The folder `iree` of the engine that the build fetched, with the makers' own tools in it."""
    return Path(os.environ["HILO_TEST_BUILD_DIR"]) / "lib/hilo/engines/iree/iree"
