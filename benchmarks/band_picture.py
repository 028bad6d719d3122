"""Draws docs/band.png, the README's picture of a simulated band."""

import tempfile
from pathlib import Path

import numpy as np
from signals import busy_band

from sscsr.cli import main

if __name__ == "__main__":
    band, truth = busy_band(np.random.default_rng(5), 1 << 19, bursts=True)
    print("sent, from the lowest frequency up:", *(name for name, _, _ in truth))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "simulated_433.92M_2400k.cf32"
        band.tofile(path)
        main(["classify", str(path), "--plot", str(Path(__file__).parents[1] / "docs" / "band.png")])
