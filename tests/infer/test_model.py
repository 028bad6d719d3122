import json
import pickle

import h5py
import numpy as np
import onnx
import pytest
from helpers import DEVICES, device_capture, labels, ook
from scipy import signal

from sscsr import Model, SscsrError, StreamClassifier, classify_recording, open_recording
from sscsr.datasets import Request, open_dataset
from sscsr.evaluation import calibration_error
from sscsr.infer.model import BUNDLED
from sscsr.infer.session import cuda_obstacle


def test_the_bundled_model_is_small_and_has_its_classes(model):
    assert BUNDLED.stat().st_size < 2e6
    assert set(model.classes) == set(
        "OOK 2FSK 4FSK GMSK BPSK QPSK 8PSK 16QAM 64QAM OFDM AM SSB FM CW CHIRP unknown".split()
    )


def test_threads_give_the_same_outputs(model, bursts):
    windows = bursts[: 200 * 1024].reshape(-1, 1024)
    np.testing.assert_array_equal(Model(provider="cpu", threads=2).run(windows)[0], model.run(windows)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer"),
        ({"window": 512}, "does not match"),
        ({"bank": ""}, "damaged"),
        (None, "not a gr-sscsr"),
    ],
)
def test_wrong_models_are_refused(tmp_path, change, message):
    proto = onnx.load(BUNDLED)
    card = json.loads(proto.metadata_props[0].value)
    onnx.helper.set_model_props(proto, {"sscsr": json.dumps(card | change)} if change else {})
    onnx.save(proto, tmp_path / "m.onnx")
    with pytest.raises(SscsrError, match=message):
        Model(tmp_path / "m.onnx")


@pytest.mark.skipif(cuda_obstacle() is None, reason="this machine has a GPU")
def test_cuda_fails_rather_than_falling_back_and_auto_is_quiet(capfd):
    with pytest.raises(SscsrError, match="CUDA cannot be used"):
        Model(provider="cuda")
    assert Model().provider == "cpu"
    assert capfd.readouterr().err.count("\n") <= 1


def test_a_device_model_resamples_or_refuses(trained, classify, rng):
    model = Model(trained / "model.onnx", "cpu")
    for name, device in DEVICES.items():
        doubled = signal.resample_poly(device_capture(device(rng), rng), 2, 1).astype(np.complex64)
        assert labels(classify(doubled, model=model, sample_rate=500e3)) == [name]
    with pytest.raises(SscsrError, match="250000 samples a second"):
        StreamClassifier(model, 500e3, detect=False)
    with pytest.raises(SscsrError, match="too few"):
        StreamClassifier(model, 250)


@pytest.mark.xfail(reason="the radius for unknown is too wide for a model of three classes")
def test_a_device_model_knows_a_stranger(trained, classify, rng):
    model = Model(trained / "model.onnx", "cpu")
    strangers = [device_capture(ook(12_000, rng, 8, (1, 4)), rng) for _ in range(10)]
    assert [labels(classify(stranger, model=model)) for stranger in strangers] == [["unknown"]] * 10


def test_real_recordings_get_their_modulation(real_captures, model):
    paths = [*(real_captures / "on-air").glob("*/*.c?[18]*"), *real_captures.glob("ism-*/*/g002*")]
    right = 0
    for path in paths:
        truth = (
            path.parent.name
            if "on-air" in path.parts
            else "2FSK"
            if path.parent.name in ("oil-sonic-smart", "efergy")
            else "OOK"
        )
        right += (
            max(classify_recording(open_recording(path), model), key=lambda record: record["length"])["label"] == truth
        )
    assert len(paths) > 20
    assert right >= 0.85 * len(paths)


def test_calibration_error_of_a_worked_example():
    assert calibration_error(np.array([0.9, 0.9, 0.6, 0.6]), np.array([1, 0, 1, 1])) == pytest.approx(0.4)


def read(path, **request):
    dataset = open_dataset(path, Request(**request))
    return dataset.spec, list(dataset.examples())


def test_radioml_2018_has_the_corrected_order_an_snr_filter_and_a_test_share(tmp_path):
    with h5py.File(tmp_path / "gold.hdf5", "w") as file:
        file["X"] = np.arange(480, dtype="f4")[:, None, None] * np.ones((64, 2), "f4")
        file["Y"] = np.eye(24, dtype=int).repeat(20, axis=0)
        file["Z"] = np.tile([0, 10], 24).repeat(10)[:, None]
    spec, training = read(tmp_path / "gold.hdf5", snr_db=(5, 30))
    _, test = read(tmp_path / "gold.hdf5", snr_db=(5, 30), testing=True)
    assert (spec.task, spec.window) == ("modulation", 64)
    assert [examples.label for examples in training[:4]] == ["OOK", "4ASK", "8ASK", "BPSK"]
    assert list(training[0].windows[:, 0].real) == list(range(10, 18))
    assert list(test[0].windows[:, 0].real) == [18, 19]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_radioml_2016_is_channel_first(tmp_path, protocol):
    frames = np.ones((5, 2, 128), "f4") * np.array([[1], [2]], "f4")
    (tmp_path / "rml.pkl").write_bytes(pickle.dumps({(b"BPSK", 4): frames, (b"QPSK", 4): frames}, protocol))
    _, (first, _) = read(tmp_path / "rml.pkl")
    assert (first.label, first.snr_db, first.windows.shape, first.windows[0, 0]) == ("BPSK", 4, (4, 128), 1 + 2j)


def test_wisig_takes_the_raw_signals(tmp_path):
    day, empty = [np.zeros((5, 256, 2)), np.ones((5, 256, 2))], [np.zeros((0, 256, 2))] * 2
    contents = {"tx_list": ["1-1", "1-2"], "equalized_list": [1, 0], "data": [[[day, empty]]] * 2}
    (tmp_path / "ManySig.pkl").write_bytes(pickle.dumps(contents))
    spec, batches = read(tmp_path / "ManySig.pkl")
    assert spec.task == "fingerprint"
    assert [(examples.label, examples.windows[0, 0]) for examples in batches] == [("1-1", 1 + 1j), ("1-2", 1 + 1j)]


def test_wideft_is_labelled_by_maker_and_device(tmp_path, rng):
    for name, device in DEVICES.items():
        (tmp_path / "BT" / "acme" / name).mkdir(parents=True)
        (device_capture(device(rng), rng).view("f4") * 30000).astype("<i2").tofile(
            tmp_path / "BT" / "acme" / name / "0_1Msps.sc16"
        )
    assert [examples.label for examples in read(tmp_path)[1]] == ["acme/bell", "acme/door", "acme/tyre"]


def test_a_pickle_cannot_run_code(tmp_path):
    (tmp_path / "set.pkl").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode())
    with pytest.raises(SscsrError, match=r"would run os\.mkdir"):
        read(tmp_path / "set.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("ready_cut", [False, True])
def test_bad_files_in_a_data_folder_are_named_and_the_rest_are_read(tmp_path, rng, caplog, ready_cut):
    for name, device in DEVICES.items():
        (tmp_path / name).mkdir()
        samples = device_capture(device(rng), rng)
        np.save(tmp_path / name / "good_250k.npy", samples.reshape(-1, 1000) if ready_cut else samples)
    bad = {"a.npy": b"nonsense", "b.sigmf-meta": b"{", "c.wav": b"RIFF", "d_250k.cu8": b"", "e.sigmf.gz": b"\x1f\x8b"}
    for name, contents in bad.items():
        (tmp_path / "bell" / name).write_bytes(contents)
    (tmp_path / "bell" / "f_250k.cu8").symlink_to("gone")
    np.save(tmp_path / "bell" / "g.npy", np.ones((3, 64), np.complex64) if ready_cut else np.ones(9000))
    assert [examples.label for examples in read(tmp_path)[1]] == list(DEVICES)
    assert [name for name in (*bad, "f_250k.cu8", "g.npy") if f"{name}: " not in caplog.text] == []
