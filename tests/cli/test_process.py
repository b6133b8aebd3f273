"""The command as a process: signals, terminals and closed streams."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

RUN = ["run", "add.mlir", "--input", "2x2xf32=1", "--input", "f32=2"]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture
def busy(hilo):
    """A long benchmark, and the process that does its work."""
    with subprocess.Popen(
        [hilo.path, "bench", *RUN[1:], "--seconds=600"], stderr=subprocess.PIPE, text=True
    ) as command:
        wait_until(lambda: children_of(command.pid))
        [worker] = children_of(command.pid)
        wait_until(lambda: len(os.listdir(f"/proc/{worker}/task")) > 1)
        yield command, worker
        command.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_request_to_stop(busy, number):
    command, worker = busy
    command.send_signal(number)
    assert (command.wait(60), command.stderr.read()) == (1, "hilo: interrupted\n")
    assert has_ended(worker)


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGABRT, "crashed"), (signal.SIGKILL, "out of memory")]
)
def test_the_death_of_the_engine_is_a_message(busy, number, words):
    command, worker = busy
    os.kill(worker, number)
    assert command.wait(60) == 1 and words in command.stderr.read()


def test_the_work_ends_with_a_killed_command(busy):
    command, worker = busy
    command.kill()
    wait_until(lambda: has_ended(worker))


def test_progress_shows_on_a_terminal_and_is_erased(hilo):
    ours, theirs = pty.openpty()
    command = [hilo.path, "bench", *RUN[1:], "--seconds=0.8"]
    subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b" s  timing" in shown and shown.endswith(b"\r\x1b[K")
    assert hilo(*command[1:]).stderr == ""


def test_a_closed_or_full_output_is_an_error_and_not_a_signal(hilo):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in hilo.error(*RUN, stdout=writer)
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert "No space" in hilo.error(*RUN, stdout=full)


def test_engine_logs_show_only_when_asked_for(hilo):
    chatty = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_MAX_VLOG_LEVEL": "1"}
    assert hilo(*RUN, env=chatty).stderr == ""
    assert subprocess.run([hilo.path, *RUN, "--verbose"], env=chatty, capture_output=True, check=True).stderr
