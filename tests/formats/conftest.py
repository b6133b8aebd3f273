import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Runs array_tool in an empty folder, and returns what it printed, or its error."""
    monkeypatch.chdir(tmp_path)
    program = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "array_tool"

    def run(source, *outputs, wanted="-", cast="-", statuses=(0,), **options):
        command = [program, source, wanted, cast, *outputs]
        done = subprocess.run(command, capture_output=True, timeout=60, **options)
        assert done.returncode in statuses, done.stderr
        return (done.stdout + done.stderr).decode(errors="replace").strip()

    return run
