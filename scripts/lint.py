"""Runs clang-tidy over every compiled unit, skipping those whose inputs have passed before.

Usage: lint.py BUILD_DIR [FILE...]

With FILEs, only the units that read them are checked. A unit's key covers its compile command, the text of
all that it includes, the configuration and the tool's version, but not the checkout's place, so a fresh clone
reuses earlier results. The build must be up to date.
"""

import concurrent.futures
import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

TIDY = "clang-tidy-22"  # The first release that skips system headers, which halves its time.
ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hilo-lint"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """What each compiled file read, from Ninja's record. The source itself comes first."""
    records = (
        block.splitlines()[1:] for block in output_of("ninja", "-C", build, "-t", "deps").split("\n\n")
    )
    resolve = functools.cache(lambda line: (build / line.strip()).resolve())
    return {resolve(lines[0]): [resolve(line) for line in lines] for lines in records if lines}


def exemptions(build: Path, source: Path) -> list[str]:
    """The examples copy handles, as users do."""
    is_example = source.is_relative_to(ROOT / "examples") or source.is_relative_to(build / "examples")
    return ["--checks=-performance-unnecessary-value-param"] if is_example else []


def lint(build: Path, source: Path, marker: Path) -> bool:
    options = [f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-Wno-unknown-warning-option"]
    command = [TIDY, "--quiet", f"-p={build}", *options, *exemptions(build, source), str(source)]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        marker.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    chosen = {Path(name).resolve() for name in sys.argv[2:]}
    inputs = inputs_by_source(build)
    tool = output_of(TIDY, "--version").splitlines()[0] + digest(ROOT / ".clang-tidy")
    PASSED.mkdir(parents=True, exist_ok=True)

    markers: dict[Path, Path] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if chosen and chosen.isdisjoint(inputs.get(source, [source])):
            continue
        if source not in inputs:
            sys.exit(f"{source} has not been built; build {build} first")
        command = entry["command"].replace(str(ROOT), "")
        key = "\n".join([tool, command, *exemptions(build, source), *map(digest, inputs[source])])
        markers[source] = PASSED / hashlib.sha256(key.encode()).hexdigest()

    stale = [source for source, marker in markers.items() if not marker.exists()]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(lambda source: lint(build, source, markers[source]), stale)).count(False)
    print(f"clang-tidy: {len(markers)} units, {len(stale)} checked afresh, {failures} with findings")
    return 1 if failures or not markers else 0


if __name__ == "__main__":
    sys.exit(main())
