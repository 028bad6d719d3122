"""Pipes and ZMQ streams that pause, die or go wrong, and the time of live samples."""

import argparse
import json
import time
from datetime import datetime, timezone

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import blocks, gr, sscsr, zeromq
from gnuradio.sscsr.clock import SampleClock
from gnuradio.sscsr.feeds import FeedFault
from gnuradio.sscsr.zmq_stream import TAG_HEADER, ZmqFeed
from helpers import COMMAND, RATE, free_address, wait_for
from helpers import sscsr as command
from processes import live, started

from sscsr.cli import source_options
from sscsr.io.sockets import MAX_READ_BYTES, Socket


def publisher(address):
    """It hears of each subscription, so a test can wait for one."""
    socket = zmq.Context.instance().socket(zmq.XPUB)
    socket.setsockopt(zmq.XPUB_VERBOSE, 1)
    socket.linger, socket.rcvtimeo = 0, 60_000
    socket.bind(address)
    return socket


def await_subscriber(socket):
    while socket.recv() != b"\x01":
        pass


def test_a_zmq_stream_outlives_bad_frames_and_its_peer(bursts):
    address = free_address()
    with live(address, "--sample-rate", "250k") as process:
        with publisher(address) as peer:
            await_subscriber(peer)
            peer.send(b"12345")
            process.says("a frame is not a whole number of complex floats")
            peer.send(TAG_HEADER.pack(0x5FF0, 1, 0, 0) + bytes(800))
            process.says("its frames carry tags, so pass --tags")
            peer.send(bursts.tobytes())
            process.gives(1)
        gone = time.time()
        process.says("the publisher has gone")
        assert time.time() - gone < 5
        process.gives(3)  # the last burst runs to the last sample that was sent
        with publisher(address) as peer:
            await_subscriber(peer)
            back = time.time()
            peer.send_multipart([b"key", bursts.tobytes()])
            record = process.gives(4)[3]
        assert back < record["time"] + (2 * len(bursts) - record["start"]) / RATE < time.time()
        assert process.stop() == 0


def test_a_stream_that_never_worked_does_not_exit_0(bursts):
    address = free_address()
    with publisher(address) as peer, live(address, "--sample-rate", "250k", "--tags") as process:
        await_subscriber(peer)
        peer.send(bursts.tobytes())
        process.says("leave out --tags")
        assert (process.stop(), process.records) == (1, [])


def test_gnu_radios_tag_headers_are_read_and_damaged_ones_refused(bursts):
    values = {
        "rx_time": pmt.make_tuple(pmt.from_uint64(5), pmt.from_double(0.5)),
        "taps": pmt.init_c32vector(3, [1j, 2, 3]),
        "other": pmt.to_pmt({"list": [1, 2**40, "x", None, True], "complex": 1j}),
        "rx_freq": pmt.from_double(1e8),
    }
    tags = [gr.python_to_tag((100, pmt.intern(key), value, pmt.intern("radio"))) for key, value in values.items()]
    sink, top = zeromq.push_sink(8, 1, "tcp://127.0.0.1:*", 100, True), gr.top_block()
    top.connect(blocks.vector_source_c(bursts[:1000], False, 1, tags), sink)
    puller, address = Socket(zmq.PULL, [sink.last_endpoint()]), free_address()
    top.run()
    frame = puller.socket.recv()
    with publisher(address) as peer:
        feed = ZmqFeed(address, RATE, tags=True)
        await_subscriber(peer)
        peer.send(frame)
        wait_for(lambda: feed._subscriber.socket.poll(100))
        when, before, tuning, after = feed.read()
        assert (len(before), tuning.key, pmt.to_python(tuning.value)) == (100, "rx_freq", 1e8)
        assert sum(pmt.to_python(when.value)) == pytest.approx(time.time(), abs=5)
        np.testing.assert_array_equal(np.concatenate([before, after]), bursts[:1000])
        for damaged in (frame[:60], frame[:11] + b"\xff" * 8 + frame[19:]):
            peer.send(damaged)
            with pytest.raises(FeedFault, match="tags are damaged"):
                wait_for(feed.read)


def test_a_pipe_that_pauses_is_reported_and_its_times_stay_true(bursts):
    with live("-", "--datatype", "cf32", "--sample-rate", "250k", stdin=-1, bufsize=-1) as process:
        process.says("publishing on")
        for turn in (1, 2):
            began = time.time()
            for start in range(0, len(bursts), 5000):
                time.sleep(max(0, began + (start + 5000) / RATE - time.time()))
                process.popen.stdin.write(bursts[start : start + 5000].tobytes())
                process.popen.stdin.flush()
            if turn == 1:
                process.says("no samples are coming")
                process.gives(3)
        process.popen.stdin.close()
        assert process.wait() == 0
    for record in process.records[3:]:
        assert record["time"] == pytest.approx(began + (record["start"] - len(bursts)) / RATE, abs=0.3)
    assert len(process.records) == 6


def test_a_pipe_whose_writer_failed_at_once_is_an_error():
    assert "before its first sample" in command("live", "-", "--publish", free_address(), input="", status=1).stderr


@pytest.mark.parametrize("ppm", [-100, 100])
@pytest.mark.parametrize("lossless_seconds", [0, 3])
def test_the_sample_clock_does_not_drift_in_three_days(rng, ppm, lossless_seconds):
    clock, transfer = SampleClock(RATE, lossless_seconds), 131_072
    positions = np.arange(1, 3 * 86400 * RATE // transfer, dtype=np.int64) * transfer
    taken = positions / (RATE * (1 + ppm * 1e-6))
    for position, arrival in zip(
        positions.tolist(), (taken + rng.exponential(0.005, len(taken))).tolist(), strict=True
    ):
        clock.observe(position, arrival)
    assert clock.monotonic_time(positions[-1]) == pytest.approx(taken[-1], abs=0.02)
    assert clock.lag < 0.02


def test_listen_shows_clock_time_and_outlives_an_oversized_frame():
    address, when = free_address(), 1.8e9 + 0.25
    with publisher(address) as peer, started([*COMMAND, "listen", address, "--count", "2"]) as listener:
        await_subscriber(peer)
        peer.send_json({"label": "before", "time": when})
        peer.send(bytes(MAX_READ_BYTES + 1))
        await_subscriber(peer)
        peer.send_json({"label": "after"})
        assert listener.wait() == 0
    _, before, after = listener.output.splitlines()
    assert before.split() == [f"{datetime.fromtimestamp(when, timezone.utc):%H:%M:%S}.25Z", "before"]
    assert after.split() == ["after"]


def test_the_label_source_outlives_an_oversized_frame():
    address, top, debug = free_address(), gr.top_block(), blocks.message_debug()
    with publisher(address) as peer:
        top.msg_connect(sscsr.zmq_label_source(address), "labels", debug, "store")
        top.start()
        try:
            for frame in (bytes(MAX_READ_BYTES + 1), b'{"label": "after"}'):
                await_subscriber(peer)
                peer.send(frame)
            wait_for(debug.num_messages)
        finally:
            top.stop()
            top.wait()


def test_live_keeps_what_was_asked_for(capture, tmp_path):
    arguments = "live", capture, "--fast", "--json", "--publish", free_address(), "--record", tmp_path / "saved"
    command(*arguments, "--keep", "classes", "--classes", "2FSK")
    [saved] = [json.loads(path.read_text()) for path in tmp_path.glob("saved/*.sigmf-meta")]
    assert saved["annotations"][0]["core:label"] == "2FSK"
    assert "go together" in command(*arguments, "--keep", "classes", status=1).stderr


def parse_source(*arguments):
    parser = argparse.ArgumentParser()
    source_options.add_source_arguments(parser)
    return source_options.open_source(parser.parse_args(arguments))


@pytest.mark.parametrize(
    ("text", "megahertz"),
    [
        ("433.92M 8.683e8", [433.92, 868.3]),
        ("430M:434M:2M", [430, 432, 434]),
        ("430M:434.8M", [430.8, 432.4, 434]),
        ("430M-433M,868M", [430.75, 432.25, 868]),
        ("430M..431M", [430.5]),
    ],
)
def test_frequencies_to_scan(text, megahertz):
    source = parse_source("--center-freq", *text.split(), "rtl_tcp://127.0.0.1:1")
    assert source.block._tuner.settings.centres == pytest.approx([1e6 * centre for centre in megahertz])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("rtl_tcp://127.0.0.1:1 --center-freq 440M:430M", "must rise"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 430M:440M:0", "number of Hz"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 433MHz", "not '433MHz'"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 5G", "cannot take"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 433M --sample-rate 500k", "cannot take"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 433M --dwell 0", "dwell"),
        ("rtl_tcp://127.0.0.1:1 --center-freq 433M --ppm nan", "ppm"),
        ("rtl_tcp://127.0.0.1:port --center-freq 433M", "not an address"),
        ("- --center-freq 433M 868M", "cannot be tuned"),
        ("- --ppm 20", "cannot be tuned"),
        ("--center-freq 433M", "name a SOURCE"),
    ],
)
def test_bad_tuning_is_refused(arguments, complaint):
    with pytest.raises(sscsr.SscsrError, match=complaint):
        parse_source(*arguments.split())
