import numpy as np
from gnuradio import blocks, gr, sscsr
from helpers import DEVICES, band, labels
from helpers import sscsr as command
from scipy import signal

from sscsr import Model


def test_devices_recorded_from_a_wide_band_train_a_model_that_names_them_live(classify, rng, tmp_path):
    def stream(device):
        return band(240_000, [(120_000, signal.resample_poly(device(rng), 4, 1), rng.uniform(-0.35, 0.35))], rng, 3)

    for name, device in DEVICES.items():
        samples = np.concatenate([stream(device) for _ in range(3)])
        top = gr.top_block()
        top.connect(blocks.vector_source_c(samples), sscsr.recorder(str(tmp_path / "captures" / name), sample_rate=1e6))
        top.run()
    command("train", tmp_path / "captures", "-o", tmp_path / "run", "--steps", 200)
    command("export", tmp_path / "run", "-o", tmp_path / "model.onnx")
    model = Model(tmp_path / "model.onnx", "cpu")
    assert [labels(classify(stream(device), model=model, sample_rate=1e6)) for device in DEVICES.values()] == [
        [name] for name in DEVICES
    ]
