import os
import subprocess
from pathlib import Path

import pytest

# These programs run once, so compiling them quickly matters more than running them quickly.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    " --xla_cpu_use_fusion_emitters=false --xla_force_host_platform_device_count=2"
)
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_ENABLE_X64"] = "1"


@pytest.fixture(scope="session")
def transform():
    """Gives the text that transform_tool makes of a module, or raises ValueError with its message."""
    program = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "transform_tool"
    running = []

    def ask(text, recipes):
        if not running or running[-1].poll() is not None:
            running.append(subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        tool = running[-1]
        source = text.encode()
        tool.stdin.write(f"{len(source)} {' '.join(recipes)}\n".encode() + source)
        tool.stdin.flush()
        header = tool.stdout.readline().split()
        assert header, f"the tool ended with status {tool.wait()}"
        answer = tool.stdout.read(int(header[1])).decode()
        if header[0] != b"ok":
            raise ValueError(answer)
        return answer

    yield ask
    for tool in running:
        tool.communicate()
