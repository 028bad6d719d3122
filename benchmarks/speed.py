"""Every streaming interface against the baseline, in one run. Use a quiet machine."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
import zmq
from baseline import best_rate, resnet_onnx
from common import print_header, print_row
from gnuradio import blocks, gr, sscsr
from gnuradio.sscsr.sources import chunk_source
from signals import band_of_eight, modulated, with_noise

from sscsr import Model, StreamClassifier
from sscsr.model import BUNDLED
from sscsr.simulate.pulses import noise
from sscsr.wire import Socket, parse

RATE = 20e6
COMMAND = [sys.executable, "-m", "sscsr.cli"]
MEASURED_COMMAND = """
import sys, sscsr.cli
sscsr.cli.main(sys.argv[1:])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def embedded_block():
    graph = yaml.safe_load((Path(__file__).parents[1] / "flowgraphs" / "embedded_block.grc").read_text())
    namespace = {}
    exec(
        next(block for block in graph["blocks"] if block["id"] == "epy_block")["parameters"]["_source_code"], namespace
    )
    return namespace["blk"]


def flowgraph_rate(samples, make=sscsr.classifier, format="pmt", seconds=1.5, display=False, **options):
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
    began = time.perf_counter()
    top.start()
    time.sleep(seconds)
    block.end_stream()
    top.wait()
    rate = block.engine.position / (time.perf_counter() - began)
    received = 0
    while subscriber.socket.poll(100):
        received += bool(subscriber.socket.recv())
    assert received == block.engine.seq and not block.error, (received, block.engine.seq)
    return rate


def recorder_rate(samples):
    with tempfile.TemporaryDirectory() as folder:
        return flowgraph_rate(samples, sscsr.recorder, folder=folder, classes="QPSK, FM, OFDM", budget_mb=5000)


def api_rate(samples, **options):
    classifier, began = StreamClassifier(Model(provider="cpu"), RATE, **options), time.perf_counter()
    while time.perf_counter() - began < 1:
        classifier.push(samples)
    return classifier.position / (time.perf_counter() - began)


def throughput(rng, repeats):
    from PyQt5.QtWidgets import QApplication

    application = QApplication(["speed", "-platform", "offscreen"])
    one = with_noise(*modulated("QPSK", 8, 1 << 20, rng), 0, 20, rng, 0)
    empty = noise(rng, 1 << 21)
    steady, bursts = (band_of_eight(rng, 1 << 21, bursts)[0] for bursts in (False, True))
    cases = {
        "baseline: RadioML ResNet, bare, 2 threads": best_rate(resnet_onnx(), 2),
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
        "block, detecting, empty band": lambda: flowgraph_rate(empty),
        "block, detecting, 8 steady signals": lambda: flowgraph_rate(steady),
        "block, detecting, 8 signals in bursts": lambda: flowgraph_rate(bursts),
        "the same with the display": lambda: flowgraph_rate(bursts, display=True),
        "the same through the gate": lambda: flowgraph_rate(bursts, sscsr.gate, classes="QPSK, FM, OFDM"),
        "the same through the recorder": lambda: recorder_rate(bursts),
        "the same through the Python API": lambda: api_rate(bursts),
    }
    rounds = [{name: case() for name, case in cases.items()} for _ in range(repeats)]
    baseline = statistics.median(next(iter(rates.values())) for rates in rounds)
    print_header("", "MS/s, median", "worst", "times the baseline")
    for name in cases:
        rates = [each[name] for each in rounds]
        print_row(
            name,
            f"{statistics.median(rates) / 1e6:.1f}",
            f"{min(rates) / 1e6:.1f}",
            f"{statistics.median(rates) / baseline:.1f}",
        )
    application.quit()


def latencies(samples, sample_rate, chunk, **options):
    """Seconds from handing GNU Radio the chunk that decides a record, to a subscriber's having it."""
    chunks = samples[: len(samples) // chunk * chunk].reshape(-1, chunk)
    engine = StreamClassifier(Model(provider="cpu"), sample_rate, **options)
    deciding = [index for index, part in enumerate(chunks) for _ in engine.push(part)]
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
    delays = [(parse(subscriber.socket.recv()), time.perf_counter() - handed[index])[1] for index in deciding]
    top.wait()
    return np.array(delays)


def latency(rng, repeats):
    burst = with_noise(*modulated("QPSK", 8, 20_000, rng), 0.2, 20, rng, 20_000)
    stream = np.concatenate([noise(rng, 300_000), np.tile(burst, 60 * repeats)])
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


def timed(*arguments):
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    output = subprocess.run(
        [sys.executable, "-c", MEASURED_COMMAND, *map(str, arguments)], input=b"", capture_output=True, check=True
    ).stdout
    return time.perf_counter() - began, int(output.split()[-1]) / 1000


def commands(rng, repeats):
    band = band_of_eight(rng, 1 << 21, True)[0] / 40
    print_header("command", "seconds", "MS/s", "peak MB")
    began = time.perf_counter()
    subprocess.run([*COMMAND, "--help"], capture_output=True, check=True)
    print_row("--help", f"{time.perf_counter() - began:.2f}", "", "")
    with tempfile.TemporaryDirectory() as scratch:
        encodings = {
            "cf32": band,
            "cs16": (band.view("f4") * 32767).astype("<i2"),
            "cu8": (band.view("f4") * 127 + 128).astype("u1"),
        }
        for extension, rate, copies in [
            ("cu8", "2048k", 1),
            ("cu8", "20Msps", 24),
            ("cs16", "20Msps", 24),
            ("cf32", "20Msps", 24),
            ("cf32", "20Msps", 240),
        ]:
            path = Path(scratch) / f"band_{rate}.{extension}"
            with path.open("wb") as file:
                file.writelines([encodings[extension].tobytes()] * copies)
            seconds, megabytes = timed("classify", path, "--json")
            print_row(
                f"classify {path.stat().st_size / 1e6:.0f} MB of {extension} at {rate}",
                f"{seconds:.2f}",
                f"{copies * len(band) / seconds / 1e6:.1f}",
                f"{megabytes:.0f}",
            )


def workbench(rng, repeats):
    """The commands around training, on a small and a ten times larger folder of captures."""
    burst = with_noise(*modulated("OOK", 40, 40_000, rng), 0.1, 20, rng, 40_000).tobytes()
    print_header("captures", "label", "train, one step", "export", "evaluate")
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as scratch:
            data, run, model = (Path(scratch, name) for name in ("data", "run", "model.onnx"))
            for number in range(count):
                path = data / ("a", "b", "unlabeled")[number % 3] / f"{number}_250k.cf32"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(burst)
            calls = [("label", data), ("train", data, "-o", run, "--steps", 1), ("export", run, "-o", model)]
            print_row(count, *(f"{timed(*call)[0]:.1f} s" for call in [*calls, ("evaluate", model, data)]))


def soak(rng, repeats):
    """10 billion samples, with every record accounted for."""
    top, block, sink = (
        gr.top_block(),
        sscsr.classifier(sample_rate=RATE, detect=False, threads=2),
        sscsr.zmq_label_sink("tcp://127.0.0.1:*"),
    )
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    top.connect(blocks.vector_source_c(band_of_eight(rng, 1 << 21, True)[0], True), blocks.head(8, 10**10), block)
    top.msg_connect(block, "labels", sink, "labels")
    time.sleep(0.2)
    top.start()
    count, covered, memory = 0, 0, []
    while subscriber.socket.poll(3000):
        record = parse(subscriber.socket.recv())
        assert (record["seq"], record["start"]) == (count, covered)
        count, covered = count + 1, covered + record["length"]
        if covered > (len(memory) + 1) * 5e8:
            memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    top.wait()
    print(f"{count} records cover {covered} samples; memory varied by {max(memory) / min(memory) - 1:.1%}")


PARTS = {part.__name__: part for part in (throughput, latency, commands, workbench, soak)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n{part}\n")
        PARTS[part](np.random.default_rng(7), options.repeats)
