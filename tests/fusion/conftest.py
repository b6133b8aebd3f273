import pytest
from models import instruction_sets


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    if not instruction_sets():
        pytest.skip("this processor has no fused kernels")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HILO_CACHE_DIR", str(tmp_path / "cache"))
    for name in "HILO_DEVICE", "HILO_MAX_ISA", "XLA_FLAGS":
        monkeypatch.delenv(name, raising=False)
