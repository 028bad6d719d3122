"""The blocks and the Python API."""

import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
import zmq
from baseline import best_rate, on_two_threads, resnet_onnx
from common import print_header, print_row
from gnuradio import blocks, gr, sscsr
from gnuradio.sscsr.sources import chunk_source
from signals import busy_band, modulated, with_noise

from sscsr import Model, StreamClassifier
from sscsr.infer.model import BUNDLED
from sscsr.io.sockets import Socket, parse
from sscsr.simulate.pulses import noise

RATE = 20e6
WARM_UP_SECONDS = 0.7
"""For the second process to start."""
SOAK_SAMPLES = 10**10


def embedded_block():
    graph = yaml.safe_load((Path(__file__).parents[1] / "flowgraphs" / "embedded_block.grc").read_text())
    namespace = {}
    exec(
        next(block for block in graph["blocks"] if block["id"] == "epy_block")["parameters"]["_source_code"], namespace
    )
    return namespace["blk"]


def flowgraph_rate(samples, make=sscsr.classifier, format="pmt", seconds=1, display=False, **options):
    """Samples a second through the block and the ZMQ sink to a subscriber, which must get every record."""
    top, source, block = (gr.top_block(), blocks.vector_source_c(samples, True), make(sample_rate=RATE, **options))
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*", format)
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    top.connect(source, block, *[blocks.null_sink(8)] * len(block.OUTPUTS))
    top.msg_connect(block, "labels", sink, "labels")
    if display:
        window = sscsr.display(RATE)
        top.connect(source, window)
        top.msg_connect(block, "labels", window, "labels")
    time.sleep(0.1)
    top.start()
    time.sleep(WARM_UP_SECONDS)
    began, first = time.perf_counter(), block.engine.position
    time.sleep(seconds)
    block.end_stream()
    top.wait()
    rate = (block.engine.position - first) / (time.perf_counter() - began)
    received = 0
    while subscriber.socket.poll(100):
        received += bool(subscriber.socket.recv())
    assert received == block.engine.seq and not block.error, (received, block.engine.seq)
    return rate


def recorder_rate(samples):
    with tempfile.TemporaryDirectory() as folder:
        return flowgraph_rate(
            samples, sscsr.recorder, folder=folder, threads=2, classes="QPSK, FM, OFDM", budget_mb=5000
        )


def api_rate(samples, chunk=1 << 21, threads=1, **options):
    classifier, began = StreamClassifier(Model("", "cpu", threads), RATE, **options), time.perf_counter()
    while time.perf_counter() - began < 2:
        classifier.push(samples[classifier.position % len(samples) :][:chunk], more_waiting=True)
    return classifier.position / (time.perf_counter() - began)


def throughput(rng, repeats):
    from PyQt5.QtWidgets import QApplication

    application = QApplication(["speed", "-platform", "offscreen"])
    one = with_noise(*modulated("QPSK", 8, 1 << 20, rng), 0, 20, rng, 0)
    empty = noise(rng, 1 << 21)
    steady, bursts = (busy_band(rng, 1 << 21, bursts)[0] for bursts in (False, True))
    hundred = busy_band(rng, 1 << 21, True, 100)[0]
    cases = {
        "baseline: the ResNet exported plainly, 2 threads": best_rate(resnet_onnx(), 2),
        "baseline: the ResNet tuned, a session on each of 2 threads": on_two_threads(best_rate(resnet_onnx(True), 1)),
        "bundled model, bare, 1 thread": best_rate(BUNDLED.read_bytes(), 1),
        "bundled model, bare, 2 threads": best_rate(BUNDLED.read_bytes(), 2),
        "block, every window, 1 thread": lambda: flowgraph_rate(one, detect=False),
        "block, every window, 2 threads": lambda: flowgraph_rate(one, detect=False, threads=2),
        "block, every window, 2 threads, 8 signals": lambda: flowgraph_rate(steady, detect=False, threads=2),
        "embedded block, every window, 2 threads": lambda: flowgraph_rate(
            one, embedded_block(), detect=False, threads=2
        ),
        "block, a PMT record for each window": lambda: flowgraph_rate(one, detect=False, interval=0, threads=2),
        "block, a JSON record for each window": lambda: flowgraph_rate(
            one, format="json", detect=False, interval=0, threads=2
        ),
        "block, detecting, 2 threads, empty band": lambda: flowgraph_rate(empty, threads=2),
        "8 steady signals": lambda: flowgraph_rate(steady, threads=2),
        "100 signals in bursts": lambda: flowgraph_rate(hundred, threads=2),
        "100 signals in bursts, 1 thread": lambda: flowgraph_rate(hundred),
        "8 signals in bursts": lambda: flowgraph_rate(bursts, threads=2),
        "the same on 1 thread": lambda: flowgraph_rate(bursts),
        "the same with the display": lambda: flowgraph_rate(bursts, display=True, threads=2),
        "the same through the gate": lambda: flowgraph_rate(bursts, sscsr.gate, classes="QPSK, FM, OFDM", threads=2),
        "the same through the recorder": lambda: recorder_rate(bursts),
        "the same through the Python API": lambda: api_rate(bursts, threads=2),
        "the same in pushes of 1,024 samples": lambda: api_rate(bursts, 1024, threads=2),
        "Python API, every window, 1 thread": lambda: api_rate(one, detect=False),
        "the same in pushes of one window": lambda: api_rate(one, 1024, detect=False),
    }
    rounds = [{name: case() for name, case in cases.items()} for _ in range(repeats)]
    baselines = [statistics.median(each[name] for each in rounds) for name in list(cases)[:2]]
    print_header("", "MS/s, median", "worst", "times plain", "times tuned")
    for name in cases:
        rates = [each[name] for each in rounds]
        print_row(
            name,
            f"{statistics.median(rates) / 1e6:.1f}",
            f"{min(rates) / 1e6:.1f}",
            *(f"{statistics.median(rates) / baseline:.1f}" for baseline in baselines),
        )
    application.quit()


def latencies(samples, sample_rate, chunk, **options):
    """Seconds from handing GNU Radio a signal's last sample, at its true rate, to a subscriber's having its record."""
    chunks = samples[: len(samples) // chunk * chunk].reshape(-1, chunk)
    engine = StreamClassifier(Model(provider="cpu"), sample_rate, **options)
    ending = [(record["start"] + record["length"] - 1) // chunk for part in chunks for record in engine.push(part)]
    handed = []

    def paced():
        began = time.perf_counter()
        for index, part in enumerate(chunks):
            time.sleep(max(0, began + index * chunk / sample_rate - time.perf_counter()))
            handed.append(time.perf_counter())
            yield part

    top, block, sink = (
        gr.top_block(),
        sscsr.classifier(sample_rate=sample_rate, **options),
        sscsr.zmq_label_sink("tcp://127.0.0.1:*"),
    )
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    top.connect(chunk_source(paced()), block)
    top.msg_connect(block, "labels", sink, "labels")
    time.sleep(0.2)
    top.start()
    delays = [(parse(subscriber.socket.recv()), time.perf_counter() - handed[index])[1] for index in ending]
    top.wait()
    return np.array(delays)


def latency(rng, repeats):
    burst = with_noise(*modulated("QPSK", 8, 20_000, rng), 0.2, 20, rng, 20_000)
    stream = np.tile(busy_band(rng, 1 << 19, True, 30)[0], 10 * repeats)
    print_header("at 2.4 MS/s", "records", "median, ms", "99th percentile, ms")
    for name, options in {"every window": {"detect": False, "interval": 0.01}, "detecting": {}}.items():
        delays = 1000 * latencies(stream, 2.4e6, 4096, **options)
        print_row(name, len(delays), f"{np.median(delays):.1f}", f"{np.quantile(delays, 0.99):.1f}")

    top, block = gr.top_block(), sscsr.classifier(threads=2, detect=False)
    reading, writing = os.pipe()
    top.connect(blocks.file_descriptor_source(8, reading), block)
    top.msg_connect(block, "labels", sscsr.zmq_label_sink("tcp://127.0.0.1:*"), "labels")
    top.start()
    os.write(writing, burst.tobytes())
    time.sleep(0.5)
    used = time.process_time()
    time.sleep(2)
    print(f"\nidle: {(time.process_time() - used) / 2:.2%} of a core")
    os.close(writing)
    top.wait()


def soaked(band, **options):
    """Records, the share of the samples that they cover, and how far memory varied after the first twentieth."""
    top, block = gr.top_block(), sscsr.classifier(sample_rate=RATE, **options)
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*")
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    top.connect(blocks.vector_source_c(band, True), blocks.head(8, SOAK_SAMPLES), block)
    top.msg_connect(block, "labels", sink, "labels")
    time.sleep(0.2)
    top.start()
    count, covered, memory = 0, 0, []
    while (waiting := subscriber.socket.poll(3000)) or (block.engine.position < SOAK_SAMPLES and not block.error):
        if waiting:
            record = parse(subscriber.socket.recv())
            assert record["seq"] == count
            count, covered = count + 1, covered + record["length"]
        if block.engine.position > (len(memory) + 1) * SOAK_SAMPLES / 20:
            memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    top.wait()
    assert count == block.engine.seq and not block.error
    return count, f"{covered / SOAK_SAMPLES:.2f}", f"{max(memory) / min(memory) - 1:.1%}"


def soak(rng, repeats):
    band = busy_band(rng, 1 << 21, True)[0]
    print_header("10 billion samples", "records, none missed", "times covered", "memory varied by")
    print_row("every window", *soaked(band, detect=False, threads=2, interval=0.001))
    print_row("detecting", *soaked(band))
