"""Every interface against the baseline, in one run. Use a quiet machine."""

import argparse

import numpy as np
from speed_commands import commands, interrupts, sensors, workbench
from speed_streams import latency, soak, throughput

PARTS = {part.__name__: part for part in (throughput, latency, sensors, commands, workbench, interrupts, soak)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n{part}\n")
        PARTS[part](np.random.default_rng(7), options.repeats)
