"""Each shipped flowgraph is compiled by grcc and run; the commands that run flowgraphs are here too."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np
import pytest
import zmq
from helpers import COMMAND, RATE, ROOT, THREE, band, free_address, json_lines, labels, psk, sscsr, wait_for
from processes import compile_flowgraphs

from sscsr.dsp import phasor
from sscsr.io import pmt_bytes
from sscsr.io.sockets import Socket, parse

EXPECTED = [name for name, *_ in THREE]
FLOWGRAPHS = ROOT / "flowgraphs"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return compile_flowgraphs(tmp_path_factory.mktemp("grc"))


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def receive(subscriber, count):
    subscriber.socket.rcvtimeo = 60_000
    return [parse(subscriber.socket.recv()) for _ in range(count)]


@pytest.mark.parametrize("name", ["capture_file", "embedded_block"])
def test_a_capture_is_classified_to_its_last_transmission(compiled, capture, name):
    result = subprocess.run(
        compiled(name, "--path", capture, "--address", free_address()), capture_output=True, text=True, timeout=60
    )
    assert re.findall(r"\(label \. (\w+)\)", result.stdout) == EXPECTED, result.stderr


def test_the_demo_flowgraph_feeds_the_subscriber_flowgraph(compiled):
    address = free_address()
    with (
        running(compiled("subscriber", "--address", address)) as subscriber,
        running(compiled("demo", "--address", address)),
    ):
        assert receive(Socket(zmq.SUB, [address]), 1)[0]["label"] in ("BPSK", "2FSK")
        assert any("(label . QPSK)" in line for line in subscriber.stdout)


def test_the_radio_flowgraph_names_a_missing_driver(compiled):
    result = subprocess.run(
        compiled("live_radio", "--device", "driver=absent"), capture_output=True, text=True, timeout=60
    )
    assert "there is no driver for absent" in result.stderr


def test_only_the_fm_reaches_the_demodulator(compiled, tmp_path, rng):
    time_axis = np.arange(100_000)
    tones = np.sin(2 * np.pi * 1000 / RATE * time_axis) + 0.4 * np.sin(2 * np.pi * 1730 / RATE * time_axis)
    band(
        300_000, [(70_000, psk(4, 50_000, rng), -0.2), (150_000, phasor(np.cumsum(tones) * 0.02), 0.3)], rng, 10
    ).tofile(tmp_path / "a.cf32")
    subprocess.run(
        compiled("route_to_demodulator", "--path", tmp_path / "a.cf32", "--audio", tmp_path / "a.wav"),
        check=True,
        timeout=60,
    )
    with wave.open(str(tmp_path / "a.wav")) as file:
        audio = np.frombuffer(file.readframes(10**6), "<i2")
    assert len(audio) == pytest.approx(20_000, abs=200)
    assert np.abs(np.fft.rfft(audio)).argmax() * RATE / 5 / len(audio) == pytest.approx(1000, abs=5)


def test_the_demo_command():
    assert sscsr("demo", "--seconds", 4, "--gui").stdout.endswith("4 of 4 recognised\n")


def test_live_plays_a_file_to_listen(capture):
    address = free_address()
    with running([*COMMAND, "listen", address, "--json", "--count", "3"]) as listener:
        listener.stderr.readline()
        shown = json_lines(sscsr("live", capture, "--publish", address, "--fast", "--json", "--name", "roof").stdout)
        assert json_lines(listener.communicate(timeout=30)[0]) == shown
    assert labels(shown) == EXPECTED
    assert shown[0]["frequency"] == pytest.approx(433.97e6, abs=1500)


def test_live_reads_a_pipe_and_records(capture, tmp_path):
    with capture.open("rb") as pipe:
        result = sscsr(
            "live",
            "-",
            "--datatype",
            "cf32",
            "--sample-rate",
            "250k",
            "--json",
            "--publish",
            free_address(),
            "--record",
            tmp_path / "r",
            stdin=pipe,
        )
    assert labels(json_lines(result.stdout)) == EXPECTED
    assert len(list((tmp_path / "r").glob("*.sigmf-data"))) == 3


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_live_reads_a_zmq_stream_and_ends_cleanly(bursts, ending):
    stream, published = free_address(), free_address()
    radio, subscriber = Socket(zmq.PUB, [stream]), Socket(zmq.SUB, [published])
    with running([*COMMAND, "live", stream, "--sample-rate", "250k", "--publish", published]) as process:
        wait_for(lambda: radio.socket.send(bursts.tobytes()) or subscriber.socket.poll(500))
        assert receive(subscriber, 1)[0]["label"] == "QPSK"
        process.send_signal(ending)
        assert process.wait(20) == 0


def test_live_without_its_radio_says_so():
    assert (
        "cannot be used"
        in sscsr("live", "driver=absent", "--sample-rate", "1M", "--center-freq", "433M", status=1).stderr
    )


def test_listen_reports_gaps_and_survives_rubbish():
    address = free_address()
    publisher = Socket(zmq.PUB, [address])
    with running([*COMMAND, "listen", address, "--count", "2"]) as listener:
        listener.stderr.readline()
        time.sleep(1)
        for frame in (
            b"",
            b"\x09\x07",
            b'{"label": "\\u001b[2J"}',
            b'{"label": "a", "seq": 1}',
            pmt_bytes.encode({"label": "b", "seq": 5}),
        ):
            publisher.socket.send(frame)
        table, messages = listener.communicate(timeout=30)
    assert [line.split()[-1] for line in table.splitlines()] == ["label", "a", "b"]
    assert "3 records missed" in messages
    assert messages.count("not a label record") == 3


def test_install_grc_makes_the_users_own_companion_work(tmp_path, capture):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GRC_", "XDG_"))} | {
        "HOME": str(tmp_path)
    }
    assert "not on Companion's block path" in sscsr("doctor", env=environment, status=1).stdout
    sscsr("install-grc", env=environment)
    assert "FAULT" not in sscsr("doctor", env=environment).stdout
    python = Path(sys._base_executable)
    subprocess.run(
        [python, shutil.which("grcc"), "-o", tmp_path, FLOWGRAPHS / "capture_file.grc"],
        env=environment,
        check=True,
        timeout=100,
    )
    command = [python, tmp_path / "capture_file.py", "--path", capture, "--address", free_address()]
    assert (
        "(label . BPSK)" in subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60).stdout
    )
