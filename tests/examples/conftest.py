import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

FILES = {
    "sentence-transformers/all-MiniLM-L6-v2": ["model.safetensors", "tokenizer.json", "vocab.txt"],
    "distilbert/distilgpt2": ["merges.txt", "tokenizer.json", "vocab.json"],
}
SKIPPED = 77  # ctest lists the whole test as skipped.


@pytest.fixture(scope="session", autouse=True)
def published():
    """By model, a folder with its published files. They stay in Hugging Face's own cache."""
    try:
        return {
            model: [Path(hf_hub_download(model, name)) for name in names][0].parent
            for model, names in FILES.items()
        }
    except LocalEntryNotFoundError as error:
        pytest.exit(f"SKIPPED: Hugging Face cannot be reached, so no real model is tested: {error}", SKIPPED)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Runs one of the example programs, and gives what it prints: its messages, if it is to fail."""
    environment = os.environ | {"HILO_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}

    def run(name, *arguments, status=0):
        program = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "examples" / name
        done = subprocess.run([program, *arguments], capture_output=True, env=environment, timeout=300)
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).decode(errors="replace")

    return run
