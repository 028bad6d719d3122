"""Full disks and signals, in real processes."""

import fcntl
import os
import resource
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from helpers import COMMAND, json_lines, sscsr, wait_for

PUBLISH = ["--publish", "tcp://127.0.0.1:*"]


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


@pytest.mark.parametrize("command", [["classify"], ["live", *PUBLISH]])
def test_a_full_disk_under_the_output_ends_the_command(capture, command):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*COMMAND, *command, capture], stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert result.returncode == 1
    assert result.stderr.endswith(b"sscsr: No space left on device\n")


def test_a_full_disk_stops_the_recording_but_not_the_labels(capture, tmp_path):
    arguments = "live", capture, *PUBLISH, "--fast", "--json", "--record", tmp_path / "saved"
    result = sscsr(*arguments, status=1, preexec_fn=small_disk)
    assert len(json_lines(result.stdout)) == 3
    assert "nothing more is saved" in result.stderr
    assert not list((tmp_path / "saved").iterdir())


def test_a_full_disk_is_named_and_the_earlier_model_stays(trained, tmp_path):
    (tmp_path / "m.onnx").write_text("earlier")
    for *command, path in [
        ("export", trained / "run", "-o", tmp_path / "m.onnx"),
        ("train", trained / "captures", "-o", tmp_path / "run"),
    ]:
        assert sscsr(*command, path, status=1, preexec_fn=small_disk).stderr.endswith(f"{path}: File too large\n")
    assert [path.read_text() for path in tmp_path.glob("*m.onnx*")] == ["earlier"]


def test_a_pipe_is_not_called_empty():
    assert "sscsr live -" in sscsr("classify", "/dev/stdin", input="x", status=1).stderr


@pytest.mark.parametrize("command", [["classify"], ["live", *PUBLISH, "--fast"]])
def test_a_signal_ends_a_command_whose_output_is_blocked(tmp_path, rng, command):
    (tmp_path / "a_1Msps.cu8").write_bytes(rng.bytes(1 << 23))
    arguments = [*COMMAND, *command, tmp_path / "a_1Msps.cu8", "--no-detect", "--interval", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        try:
            wait_for(lambda: int.from_bytes(fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4)), "little") > 60_000)
            time.sleep(0.5)  # for the pipe's last few kilobytes to fill
            process.terminate()
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_ctrl_c_during_simulation_is_quiet(tmp_path):
    arguments = [*COMMAND, "simulate", "on-air", "-o", tmp_path, "--jobs", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: any(tmp_path.glob("*/*.npy")))
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
