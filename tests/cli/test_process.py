"""The command as a process: signals, terminals and closed streams."""

import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from support.processes import children_of, has_ended, wait_until

RUN = ["run", "add.mlir", "--input", "2x2xf32=1", "--input", "f32=2"]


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


def test_an_output_to_a_redirected_stream_joins_what_is_there(hilo):
    with open("joined", "wb") as stream:
        for _ in range(2):
            hilo(*RUN, "--output", "/dev/stdout", stdout=stream)
    with open("joined", "rb") as stream:
        assert [np.load(stream).sum() for _ in range(2)] == [12, 12]


def test_engine_logs_show_only_when_asked_for(hilo):
    chatty = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_MAX_VLOG_LEVEL": "1"}
    assert hilo(*RUN, env=chatty).stderr == ""
    assert subprocess.run([hilo.path, *RUN, "--verbose"], env=chatty, capture_output=True, check=True).stderr
