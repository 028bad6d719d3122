import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from sscsr.dsp import phasor, root_raised_cosine, unit_power
from sscsr.simulate.pulses import noise, shape

ROOT = Path(__file__).parents[1]
RATE = 250e3
COMMAND = [sys.executable, "-m", "sscsr.cli"]


def psk(order, length, rng, samples_per_symbol=10):
    symbols = phasor(rng.integers(order, size=length // samples_per_symbol) / order)
    return unit_power(shape(symbols, length, root_raised_cosine(0.35)))


def fsk(length, rng, deviation=0.05, samples_per_symbol=20):
    bits = np.repeat(rng.choice([-1, 1], length // samples_per_symbol + 1), samples_per_symbol)[:length]
    return phasor(np.cumsum(bits) * deviation)


def ook(length, rng, pulse=60, gaps=(1, 2)):
    durations = np.stack([np.ones(length, int), rng.choice(gaps, length)], axis=1).ravel()[: length // pulse] * pulse
    return np.resize(np.repeat(np.resize([1, 0], len(durations)), durations), length).astype(np.complex64)


def band(length, bursts, rng, level=3.0):
    """Noise of power 1 with (start, samples, centre) bursts."""
    samples = noise(rng, length)
    for start, burst, centre in bursts:
        samples[start : start + len(burst)] += level * burst * phasor(centre * np.arange(len(burst)))
    return samples


THREE = [("QPSK", 80_000, 30_000, 0.2), ("2FSK", 150_000, 20_000, -0.25), ("BPSK", 230_000, 25_001, 0.1)]


def three_bursts():
    """The last runs to the final sample, which is at no round number."""
    rng = np.random.default_rng(1)
    signals = psk(4, 30_000, rng), fsk(20_000, rng), psk(2, 25_001, rng)
    return (
        band(
            255_001,
            [(start, signal, centre) for (_, start, _, centre), signal in zip(THREE, signals, strict=True)],
            rng,
        )
        / 16
    )


def labels(records):
    return [record["label"] for record in records]


def sscsr(*arguments, status=0, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


DEVICES = {
    "bell": lambda rng: ook(12_000, rng, 40, (1, 2)),
    "door": lambda rng: ook(12_000, rng, 100, (3, 6)),
    "tyre": lambda rng: fsk(12_000, rng, 0.06, 30),
}


def device_capture(signal, rng, centre=None):
    return (
        band(60_000, [(30_000, signal, rng.uniform(-0.35, 0.35) if centre is None else centre)], rng, rng.uniform(3, 8))
        / 32
    )


def write_captures(folder, labelled, unlabelled, seed):
    rng = np.random.default_rng(seed)
    for name, signal in DEVICES.items():
        for number in range(labelled + unlabelled):
            path = folder / (name if number < labelled else "unlabeled") / f"{name}-{number}_433.92M_250k.cf32"
            path.parent.mkdir(parents=True, exist_ok=True)
            device_capture(signal(rng), rng).tofile(path)
    return folder
