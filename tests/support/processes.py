"""Watching the processes that a test started."""

import os
import time
from pathlib import Path


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def status_fields(pid):
    """Those of /proc/PID/stat from the state on, or None for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


def has_ended(pid):
    fields = status_fields(pid)
    return fields is None or fields[0] == "Z"


def cpu_seconds(pid):
    fields = status_fields(pid)
    return int(fields[11]) / os.sysconf("SC_CLK_TCK") if fields else 0
