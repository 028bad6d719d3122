"""Radios through SoapySDR's real drivers and the real rtl_tcp, over the stand-in libraries."""

import contextlib
import json
import re
import signal
import socket
import sys
import threading
import time
from datetime import datetime

import pytest
import zmq
from gnuradio.sscsr.rtl_chips import E4000, FC0012
from gnuradio.sscsr.soapy_radio import hackrf_stages
from helpers import free_address, sscsr, wait_for
from processes import compile_flowgraphs, live, started

from sscsr.io.sockets import Socket, parse

CARRIER = 434.2e6
SOAPY = ["driver=rtlsdr", "driver=hackrf"]
RADIOS = [*SOAPY, "rtl_tcp"]
TUNING = "--sample-rate", "1M", "--center-freq", "433.92M"


def rtl_tcp(port, environment):
    return started(["stdbuf", "-oL", "rtl_tcp", "-a", "127.0.0.1", "-p", port, "-f", "434.1M"], env=environment)


def free_port():
    return int(free_address().rpartition(":")[2])


@pytest.fixture
def radio(air):
    """Gives the device string, the environment to use it in, and a function for the stand-in's messages."""
    with contextlib.ExitStack() as stack:

        def plug_in(kind, **scene):
            environment, port = air(carrier_hz=CARRIER, **scene), free_port()
            if kind != "rtl_tcp":
                return kind, environment, lambda: ""
            server = stack.enter_context(rtl_tcp(port, environment))
            server.until(lambda: "listening" in server.output)
            return f"rtl_tcp://127.0.0.1:{port}", None, lambda: server.messages

        yield plug_in


def assert_at_the_carrier(records):
    assert [record["frequency"] for record in records] == pytest.approx([CARRIER] * len(records), abs=6000)


def off_beat(seconds):
    """How far a time is from the nearest moment at which the transmitter keys up."""
    return (seconds + 0.25) % 0.5 - 0.25


def assert_dated(records, began):
    assert all(began < record["time"] < time.time() for record in records)
    assert sorted(abs(off_beat(record["time"])) for record in records)[len(records) // 2] < 0.06


@pytest.mark.parametrize("kind", RADIOS)
def test_the_default_gain_hears_a_burst_at_its_true_frequency_and_time(radio, kind, tmp_path):
    device, environment, _ = radio(kind, crystal_ppm=-60.4)
    began = time.time()
    with live(device, *TUNING, "--ppm", "-60.4", "--record", tmp_path, env=environment) as process:
        process.gives(3)
        assert process.stop() == 0
    assert_at_the_carrier(process.records)
    assert_dated(process.records, began)
    saved = [json.loads(path.read_text())["captures"][0]["core:datetime"] for path in tmp_path.glob("*.sigmf-meta")]
    assert len(saved) >= 3
    assert all(began < datetime.fromisoformat(date.replace("Z", "+00:00")).timestamp() < time.time() for date in saved)


@pytest.mark.parametrize("kind", RADIOS)
def test_a_scan_never_gives_old_samples_the_new_frequency(radio, kind):
    # The carrier is always on and in range of two centres, so one stale transfer would be a record 500 kHz off.
    device, environment, server_messages = radio(kind, burst_seconds=0.5)
    arguments = "--sample-rate", "1M", "--dwell", "0.3", "--gain", "45", "--center-freq", "433.92M,434.42M", "868M"
    with live(*arguments, device, env=environment) as process:
        process.until(lambda: {0, 1, 3, 4} <= {record["start"] // 300_000 for record in process.records})
        process.stop()
    assert_at_the_carrier(process.records)
    assert not [record for record in process.records if record["start"] // 300_000 % 3 == 2]
    became = re.findall(r"stand-in: (gain \S+ dB)", process.messages + server_messages())[-1]
    assert became != "gain 45 dB"
    assert f"scanning 3 centres from 433.92 to 868 MHz, 1 MS/s, {became}" in process.messages


def test_a_scan_over_a_link_that_falls_behind_keeps_old_samples_out(radio):
    device, *_ = radio("rtl_tcp", burst_seconds=0.5)
    with socket.create_server(("127.0.0.1", 0)) as gateway:

        def forward(source, destination, bytes_a_second):
            with contextlib.suppress(OSError), source:
                due = time.monotonic()
                while data := source.recv(16384):
                    destination.sendall(data)
                    due += len(data) / bytes_a_second
                    time.sleep(max(0, due - time.monotonic()))

        def relay():
            client, server = gateway.accept()[0], socket.create_connection(("127.0.0.1", int(device.split(":")[2])))
            threading.Thread(target=forward, args=(client, server, 1e6), daemon=True).start()
            forward(server, client, 1.68e6)  # 84% of the stream's rate

        threading.Thread(target=relay, daemon=True).start()
        address = f"rtl_tcp://127.0.0.1:{gateway.getsockname()[1]}"
        with live(address, *TUNING, "434.42M", "--dwell", "0.3") as process:
            process.says("cannot keep up with this sample rate; reconnecting")
    assert_at_the_carrier(process.gives(3))


def test_time_does_not_drift_with_the_radios_clock(radio):
    device, environment, _ = radio("driver=rtlsdr", sampling_speed=1.03)
    began = time.time()
    with live(device, *TUNING, env=environment) as process:
        records = process.gives(10)
    assert records[-1]["start"] / 1e6 - (records[-1]["time"] - records[0]["time"]) > 0.1
    assert_dated(records[-3:], began)


def test_times_are_true_after_the_process_was_suspended(radio):
    device, environment, _ = radio("rtl_tcp")
    began = time.time()
    with live(device, *TUNING, env=environment) as process:
        before = len(process.gives(2))
        process.popen.send_signal(signal.SIGSTOP)
        time.sleep(1.25)
        process.popen.send_signal(signal.SIGCONT)
        assert_dated(process.gives(before + 3)[before : before + 3], began)


@pytest.mark.parametrize(
    ("kind", "option", "value", "complaint"),
    [
        ("driver=rtlsdr", "--gain", "60", "gain of 60 dB: it takes 0 to 49.6"),
        ("driver=rtlsdr", "--center-freq", "2.4G", "frequency of 2400 MHz"),
        ("driver=rtlsdr", "--sample-rate", "500k", "it takes 0.225001 to 0.3, 0.900001 to 3.2"),
        ("driver=hackrf", "--gain", "120", "gain of 120 dB: it takes 0 to 116"),
        ("driver=hackrf", "--sample-rate", "1.024M", "rate of 1.024 MS/s: it takes 1, 2, 3"),
        ("rtl_tcp", "--gain", "-5", "gain of -5 dB"),
        ("rtl_tcp", "--center-freq", "10M", "frequency of 10 MHz: it takes 24 to 1766"),
    ],
)
def test_a_setting_that_the_radio_cannot_take_is_an_error(radio, kind, option, value, complaint):
    device, environment, _ = radio(kind)
    result = sscsr("live", device, *TUNING, option, value, "--publish", free_address(), env=environment, status=1)
    assert complaint in result.stderr


def test_gains_are_asked_for_in_steps_that_exist():
    for gain in range(117):
        stages = hackrf_stages(gain)
        assert (stages["AMP"], stages["LNA"], stages["VGA"]) in {
            (amp, lna, vga) for amp in (0, 14) for lna in range(0, 41, 8) for vga in range(0, 63, 2)
        }
        assert abs(sum(stages.values()) - gain) <= 1
    assert [E4000.choose_gain(21, resolution) for resolution in (1, 10)] == [(215, 215), (190, 190)]
    assert FC0012.choose_gain(19, 10) == (192, 192)


@pytest.mark.parametrize("device", SOAPY)
def test_an_unplugged_radio_ends_live_with_its_last_labels(air, device):
    with live(device, *TUNING, env=air(carrier_hz=CARRIER, burst_seconds=0.5, unplug_seconds=0.6)) as process:
        process.says("no samples are coming; it may have been unplugged")
        assert time.time() - float(re.search(r"unplugged at (\S+)", process.messages)[1]) < 5
        assert process.wait() == 1
    assert_at_the_carrier(process.gives(1))


def test_rtl_tcp_is_waited_for_and_tuned_again_each_time_it_comes_back(air):
    port, began = free_port(), time.time()
    with live(f"rtl_tcp://127.0.0.1:{port}", *TUNING) as process:
        process.says("Connection refused; reconnecting")
        with rtl_tcp(port, air(carrier_hz=CARRIER)) as server:
            process.gives(1)
            server.popen.send_signal(signal.SIGSTOP)
            process.says("no samples are coming; reconnecting")
        before = len(process.records)
        with rtl_tcp(port, air(carrier_hz=CARRIER)):
            assert_dated(process.gives(before + 3)[before:], began)
        process.says("Connection refused; reconnecting", times=2)
        assert process.stop() == 0
    assert_at_the_carrier(process.records)


def test_an_rtl_tcp_server_that_ignores_the_rate_is_an_error(radio):
    device, *_ = radio("rtl_tcp", sampling_speed=4)
    with live(device, "--sample-rate", "250k", "--center-freq", "868M") as process:
        process.says("did not take the sample rate")
        assert process.wait() == 1


@pytest.fixture(scope="module")
def flowgraph(tmp_path_factory):
    return compile_flowgraphs(tmp_path_factory.mktemp("grc"), "live_radio")


@pytest.mark.parametrize("device", SOAPY)
def test_the_radio_flowgraph_runs(flowgraph, air, device, tmp_path):
    address, began = free_address(), time.time()
    subscriber = Socket(zmq.SUB, [address])
    environment = air(carrier_hz=CARRIER) | {"HOME": str(tmp_path)}
    with started(flowgraph("live_radio", "--device", device, "--address", address), env=environment):
        records = []
        for _ in range(3):
            wait_for(lambda: subscriber.socket.poll(100))
            records.append(parse(subscriber.socket.recv()))
    assert_at_the_carrier(records)
    assert_dated(records, began)


RETUNING_PROGRAM = """
import json, sys
from gnuradio import gr, sscsr
from sscsr.cli.flowgraph import callback_sink

radio, classifier = sscsr.radio("driver=rtlsdr", 1e6, 868e6), sscsr.classifier(live=True)
top = gr.top_block()
top.connect(radio, classifier)
top.msg_connect(classifier, "labels", callback_sink(lambda record: print(json.dumps(record), flush=True)), "labels")
top.start()
for line in sys.stdin:
    if line == "restart\\n":
        top.stop(), top.wait(), top.start()
    else:
        radio.set_center_freq(float(line))
top.stop(), top.wait()
"""


def test_the_block_retunes_and_restarts(air):
    with started([sys.executable, "-c", RETUNING_PROGRAM], env=air(carrier_hz=CARRIER), stdin=-1, bufsize=0) as process:
        process.popen.stdin.write(b"5e9\n434.1e6\n")
        process.says("keeping the old tuning")
        before = len(process.gives(1))
        process.popen.stdin.write(b"restart\n434.4e6\n")
        assert_at_the_carrier(process.gives(before + 3))
        process.popen.stdin.close()
        assert process.wait() == 0
