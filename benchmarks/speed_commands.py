"""The commands, with process start included."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import sigmf
from common import COMMAND, print_header, print_row, real_captures
from gnuradio import blocks, gr
from scipy import io
from scipy.io import wavfile
from signals import busy_band, modulated, with_noise
from speed_streams import RATE, flowgraph_rate

from sscsr.datasets import Request, open_dataset
from sscsr.io.annotate import new_metadata, write_metadata
from sscsr.simulate.pulses import noise
from sscsr.training.corpus import gather

MEASURED_COMMAND = """
import sys, sscsr.cli
assert sscsr.cli.main(sys.argv[1:]) == 0
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
FORMATS = "cu8 cs16 cf32 wav sigmf-meta sigmf sigmf.gz dat npy mat".split()


def timed(*arguments):
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    output = subprocess.run(
        [sys.executable, "-c", MEASURED_COMMAND, *map(str, arguments)], input=b"", capture_output=True, check=True
    ).stdout
    return time.perf_counter() - began, int(output.split()[-1]) / 1000


def write_recording(path, samples, copies):
    """In the format that the name says; .dat is GNU Radio's file-meta."""
    form = path.name.partition(".")[2]
    values = samples.view("f4")
    raw = {"cu8": (values * 127 + 128).astype("u1"), "cs16": (values * 32767).astype("<i2"), "cf32": values}
    if form in raw:
        with path.open("wb") as file:
            file.writelines([raw[form].tobytes()] * copies)
    elif form == "wav":
        wavfile.write(path, int(RATE), np.tile(raw["cs16"], copies).reshape(-1, 2))
    elif form == "npy":
        np.save(path, np.tile(samples, copies))
    elif form == "mat":
        io.savemat(path, {"iq": np.tile(samples, copies)})
    elif form == "dat":
        top, sink = gr.top_block(), blocks.file_meta_sink(8, str(path), RATE)
        top.connect(blocks.vector_source_c(samples, True), blocks.head(8, copies * len(samples)), sink)
        top.run()
        sink.close()
    else:
        meta = path.with_name(path.name.partition(".")[0] + ".sigmf-meta")
        np.tile(raw["cu8"], copies).tofile(meta.with_suffix(".sigmf-data"))
        write_metadata(meta, new_metadata(np.dtype("u1"), RATE, None))
        if path != meta:
            sigmf.fromfile(meta).archive(path, compression="gz" if form.endswith("gz") else None)


def sensors(rng, repeats):
    """All the real sensor captures, joined end to end and repeated to over 200 MB, with default options."""
    captures = [path.read_bytes() for path in sorted(real_captures().glob("ism-*/*/*_250k.cu8"))]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "joined_433.92M_250k.cu8")
        path.write_bytes(b"".join(captures * (200_000_000 // sum(map(len, captures)) + 1)))
        os.sync()
        programs = {"rtl_433": ["rtl_433", "-r", path], "sscsr classify": [*COMMAND, "classify", path]}
        rounds = [
            {
                name: timeit.timeit(partial(subprocess.run, line, capture_output=True, check=True), number=1)
                for name, line in programs.items()
            }
            for _ in range(repeats)
        ]
        print_header(f"{path.stat().st_size / 1e6:.0f} MB", "seconds, median", "worst", "times rtl_433's speed")
    medians = {name: statistics.median(each[name] for each in rounds) for name in programs}
    for name, median in medians.items():
        print_row(
            name, f"{median:.2f}", f"{max(each[name] for each in rounds):.2f}", f"{medians['rtl_433'] / median:.2f}"
        )


def commands(rng, repeats):
    band = busy_band(rng, 1 << 21, True)[0] / 40
    print_header("command", "seconds", "MS/s", "peak MB")
    began = time.perf_counter()
    subprocess.run([*COMMAND, "--help"], capture_output=True, check=True)
    print_row("--help", f"{time.perf_counter() - began:.2f}", "", "")
    print_row("the block, on the same signals", "", f"{flowgraph_rate(band, seconds=4) / 1e6:.1f}", "")
    cases = [("2048k.cu8", 1), *((f"20Msps.{form}", 24) for form in FORMATS), ("20Msps.cf32", 240)]
    for name, copies in cases:
        with tempfile.TemporaryDirectory() as scratch:
            path, count = Path(scratch, name), copies * len(band) / 1e6
            write_recording(path, band, copies)
            os.sync()  # or writing it out is timed too
            seconds, megabytes = timed("classify", path, "--json")
        print_row(f"classify {count:.0f} MS, {name}", f"{seconds:.2f}", f"{count / seconds:.1f}", f"{megabytes:.0f}")


def write_folder(folder, kind, files, rng):
    """Captures of half a second, or arrays of 1,000 ready-cut windows."""
    burst = with_noise(*modulated("OOK", 40, 40_000, rng), 0.1, 20, rng, 40_000)
    contents = burst if kind == "captures" else noise(rng, 1000, 1024)
    for number in range(files):
        path = folder / ("a", "b", "unlabeled")[number % 3] / f"{number}_250k.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, contents)
    return folder


def loading_seconds(data):
    began, dataset = time.perf_counter(), open_dataset(data, Request(window=1024))
    gather(dataset.spec, dataset.examples())
    return time.perf_counter() - began


def workbench(rng, repeats):
    """Seconds, on a folder and on one ten times as large."""
    print_header("files", "loading alone", "train, 100 steps", "export", "evaluate", "label")
    for kind, files in [("captures", 60), ("captures", 600), ("arrays", 12), ("arrays", 120)]:
        with tempfile.TemporaryDirectory() as scratch:
            data, run, model = (Path(scratch, name) for name in ("data", "run", "model.onnx"))
            write_folder(data, kind, files, rng)
            os.sync()
            calls = [
                ("train", data, "-o", run, "--steps", 100),
                ("export", run, "-o", model),
                ("evaluate", model, data),
            ]
            calls += [("label", data)] * (kind == "captures")
            loading = statistics.median(loading_seconds(data) for _ in range(3))
            print_row(f"{files} {kind}", f"{loading:.2f}", *(f"{timed(*call)[0]:.1f}" for call in calls))


def seconds_to_end(arguments, after, ending):
    """Its output is never read, as when a pager has it."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], start_new_session=True, **pipes) as process:
        time.sleep(after)
        assert process.poll() is None, process.stderr.read()
        began = time.perf_counter()
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)  # as a terminal sends it
        try:
            process.wait(20)
        finally:
            process.kill()
        seconds = time.perf_counter() - began
        assert b"Traceback" not in (messages := process.stderr.read()), messages
        return seconds


def interrupts(rng, repeats):
    print_header("seconds to end", "Ctrl-C", "SIGTERM")
    with tempfile.TemporaryDirectory() as scratch:
        path, data = Path(scratch, "20Msps.cu8"), write_folder(Path(scratch, "data"), "captures", 30, rng)
        write_recording(path, busy_band(rng, 1 << 21, True)[0] / 40, 100)
        live = ["live", "--publish", "tcp://127.0.0.1:*"]
        cases = {
            "classify": lambda _: ["classify", path],
            "live, a file": lambda _: [*live, path, "--fast"],
            "live, its output blocked": lambda _: [*live, path, "--no-detect", "--interval", 0],
            "live, a silent pipe": lambda _: [*live, "-"],
            "demo": lambda _: ["demo"],
            "listen": lambda _: ["listen", f"ipc://{scratch}/nobody"],
            "label": lambda _: ["label", data],
            "simulate": lambda name: ["simulate", "on-air", "-o", Path(scratch, f"set-{name}")],
            "train": lambda name: ["train", data, "-o", Path(scratch, f"run-{name}")],
        }
        for title, arguments in cases.items():
            after, endings = 6 if title == "train" else 3, (signal.SIGINT, signal.SIGTERM)
            print_row(title, *(f"{seconds_to_end(arguments(end.name), after, end):.2f}" for end in endings))
