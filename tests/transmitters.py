"""The simulated captures that the stored models were trained on (seed 1) and are tested on (seed 2)."""

import numpy as np
from helpers import DEVICES, device_capture, fsk, psk

CLASSES = {
    "device": {name: (device, None) for name, device in DEVICES.items()},
    "fingerprint": {f"unit-{n}": (DEVICES["bell"], centre) for n, centre in enumerate((-0.2, 0.05, 0.12))},
    "modulation": {
        "BPSK": (lambda rng: psk(2, 24_000, rng, int(rng.choice([6, 12]))), None),
        "QPSK": (lambda rng: psk(4, 24_000, rng, int(rng.choice([6, 12]))), None),
        "FSK": (lambda rng: fsk(24_000, rng, 0.03, int(rng.choice([16, 24]))), None),
    },
}


def write(folder, task, labelled, unlabelled, seed):
    rng = np.random.default_rng(seed)
    for name, (signal, centre) in CLASSES[task].items():
        for number in range(labelled + unlabelled):
            path = folder / (name if number < labelled else "unlabeled") / f"{name}-{number}_433.92M_250k.cf32"
            path.parent.mkdir(parents=True, exist_ok=True)
            device_capture(signal(rng), rng, centre).tofile(path)
    return folder
