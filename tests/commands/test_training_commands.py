import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from helpers import (
    COMMAND,
    DEVICES,
    RATE,
    device_capture,
    free_address,
    json_lines,
    labels,
    sscsr,
    wait_for,
    write_captures,
)

from sscsr import Model, SscsrError, open_recording
from sscsr.datasets import Request, open_dataset
from sscsr.evaluation import outcomes, summarise
from sscsr.export import export
from sscsr.io.annotate import annotations_of
from sscsr.training import job
from sscsr.training.corpus import gather
from sscsr.training.job import train
from sscsr.training.run_folder import load_run

SMALL = ["--steps", "250", "--window", "256", "--set", "unlabelled_batch=8", "--set", "labelled_batch=8"]


def weights(folder):
    return torch.cat([tensor.flatten() for tensor in load_run(folder).state["ema"].values()])


def test_train_export_evaluate_classify(trained, tmp_path):
    summary = json.loads(
        sscsr("evaluate", trained / "model.onnx", trained / "test", "--json", "--report", tmp_path / "r.png").stdout
    )
    assert (summary["accuracy"], summary["count"]) == (1, 9)
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")
    files = sorted((trained / "test").glob("*/*-0_*"))
    assert labels(json_lines(sscsr("classify", *files, "--model", trained / "model.onnx", "--json").stdout)) == list(
        DEVICES
    )
    assert json.loads((trained / "run" / "settings.json").read_text())["classes"] == list(DEVICES)
    assert any((trained / "run" / "tensorboard").iterdir())


def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(trained, tmp_path):
    sscsr("train", trained / "captures", "-o", tmp_path / "whole", *SMALL)
    broken = tmp_path / "broken"
    with subprocess.Popen(
        [*COMMAND, "train", trained / "captures", "-o", broken, *SMALL], stderr=subprocess.DEVNULL
    ) as process:
        wait_for(lambda: (broken / "checkpoint.pt").exists() and load_run(broken).state["step"] > 0)
        process.send_signal(signal.SIGKILL)
    assert load_run(broken).state["step"] < 250
    with pytest.raises(SscsrError, match="--resume"):
        export(broken, tmp_path / "m.onnx")
    sscsr("train", trained / "captures", "-o", broken, "--resume")
    assert torch.equal(weights(broken), weights(tmp_path / "whole"))


def test_a_run_is_not_overwritten_or_resumed_on_other_terms(trained):
    before = weights(trained / "run")
    for data, chosen, resume, message in [
        ("captures", {}, False, "already exists"),
        ("test", {}, True, "not the data"),
        ("captures", {"seed": 5}, True, "cannot change"),
    ]:
        with pytest.raises(SscsrError, match=message):
            train(trained / data, trained / "run", chosen, resume=resume)
    assert torch.equal(before, weights(trained / "run"))


def test_fine_tuning_keeps_what_was_learnt_about_shared_classes(trained, tmp_path):
    shutil.copytree(trained / "test", tmp_path / "data")
    (tmp_path / "data" / "bell").rename(tmp_path / "data" / "zither $x$")
    run = train(tmp_path / "data", tmp_path / "run", {"steps": 1, "learning_rate": 0}, init=trained / "run")
    assert (run.classes, run.spec.window) == (("door", "tyre", "zither $x$"), 2048)
    assert torch.equal(
        run.state["ema"]["classify.weight"][:2], load_run(trained / "run").state["ema"]["classify.weight"][1:]
    )


def test_two_ranks_train_one_run(trained, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    launch += ["--master-port", free_address().rpartition(":")[2], "-m", "sscsr.cli"]
    subprocess.run(
        [*launch, "train", trained / "captures", "-o", tmp_path / "two", *SMALL, "--steps", "20"],
        check=True,
        timeout=200,
    )
    train(
        trained / "captures",
        tmp_path / "one",
        {"steps": 20, "unlabelled_batch": 8, "labelled_batch": 8},
        Request(window=256),
    )
    two, one = weights(tmp_path / "two"), weights(tmp_path / "one")
    assert load_run(tmp_path / "two").metadata
    assert (two - one).abs().max() > 1e-3  # the second rank's batches counted


def test_a_class_without_a_signal_is_named(trained, tmp_path, rng):
    shutil.copytree(trained / "test", tmp_path / "data")
    (tmp_path / "data" / "quiet").mkdir()
    device_capture(np.zeros(1), rng).tofile(tmp_path / "data" / "quiet" / "a_250k.cf32")
    with pytest.raises(SscsrError, match="no signal was found for the class 'quiet'"):
        train(tmp_path / "data", tmp_path / "run", {})


def test_labelling_with_a_model_shows_its_guess(trained, tmp_path):
    folder = write_captures(tmp_path / "captures", 0, 1, seed=4)
    shown = sscsr("label", folder, "--model", trained / "model.onnx", input="quit\n").stdout
    assert f"the model guesses {shown.partition('unlabeled/')[2].partition('-')[0]}" in shown


def test_a_checkpoint_cannot_run_code(tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode())
    with pytest.raises(SscsrError, match="not a gr-sscsr checkpoint"):
        load_run(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_fingerprint_survives_retuning(tmp_path, rng, classify):
    offsets = {"high": 0.1, "low": -0.1}
    for name, offset in offsets.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        device_capture(DEVICES["bell"](rng), rng, offset).tofile(tmp_path / "data" / name / "a_433.92M_250k.cf32")
    train(tmp_path / "data", tmp_path / "run", {"steps": 60, "unlabelled_batch": 8}, Request("fingerprint", 1024))
    export(tmp_path / "run", tmp_path / "m.onnx")
    for name, offset in offsets.items():
        retuned = device_capture(DEVICES["bell"](rng), rng, offset - 0.2)
        assert labels(classify(retuned, model=Model(tmp_path / "m.onnx"), center_freq=433.92e6 + 0.2 * RATE)) == [name]


@pytest.mark.parametrize(("kind", "classes"), [("hardware", 10), ("modulations", 15), ("on-air", 16)])
def test_simulated_sets_can_be_trained_on(tmp_path, kind, classes):
    sscsr("simulate", kind, "-o", tmp_path / "set", "--count", 6)
    run = train(tmp_path / "set", tmp_path / "run", {"steps": 1})
    assert (len(run.classes), run.spec.conditioned) == (classes, kind == "on-air")


def test_labelling_asks_about_each_kind_and_training_reads_the_answers(tmp_path):
    folder = write_captures(tmp_path / "captures", 0, 4, seed=3)
    before = {path: path.read_bytes() for path in folder.glob("*/*")}
    asked = []
    with subprocess.Popen(
        [*COMMAND, "label", folder, "--count", "3"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        for line in process.stdout:
            if line.strip().endswith(".cf32"):
                asked.append(line.rpartition("/")[2].partition("-")[0])
                print({1: "mistake", 2: "undo"}.get(len(asked), asked[-1]), file=process.stdin)
    assert asked[0] == asked[2]
    assert train(folder, tmp_path / "run", {"steps": 1}).classes == tuple(DEVICES)
    assert all(path.read_bytes() == contents for path, contents in before.items())


@pytest.fixture
def data(trained, tmp_path):
    return shutil.copytree(trained / "test", tmp_path / "data")


@pytest.mark.parametrize("resume", [False, True])
def test_a_second_run_is_kept_out_of_a_folder_that_is_in_use(data, tmp_path, monkeypatch, resume):
    def gather_beside_a_rival(*arguments):
        rival = sscsr("train", data, "-o", tmp_path / "run", "--steps", 1, *["--resume"] * resume, status=1)
        assert "in use by another" in rival.stderr
        return gather(*arguments)

    monkeypatch.setattr(job, "gather", gather_beside_a_rival)
    train(data, tmp_path / "run", {"steps": 1, "seed": 7})
    assert load_run(tmp_path / "run").settings.seed == 7


@pytest.mark.parametrize("inside", ["run", "runs/first", "bell/run"])
def test_a_run_folder_inside_the_data_is_not_data(data, tmp_path, inside):
    with pytest.raises(SscsrError):
        train(data, data / inside, {"steps": 1, "consistency": "nonsense"})
    assert sorted(path.name for path in data.iterdir()) == list(DEVICES)
    first = train(data, data / inside, {"steps": 1})
    np.save(data / inside / "embeddings_250k.npy", np.ones((4, 64), np.complex64))
    later = train(data, tmp_path / "later", {"steps": 1})
    assert (first.classes, later.classes, later.digest) == (tuple(DEVICES), tuple(DEVICES), first.digest)


def test_two_unicode_spellings_are_one_class(data, tmp_path):
    composed, decomposed = "t\u00fcr", "tu\u0308r"
    (data / "unlabeled").mkdir()
    first, second, _ = sorted((data / "door").iterdir())
    for path, label in ((first, composed), (second, decomposed)):
        recording = open_recording(path.rename(data / "unlabeled" / path.name))
        with annotations_of(recording) as stored:
            stored.notes.append({"core:sample_start": 0, "core:label": label})
            stored.save()
    (data / "door").rename(data / decomposed)
    assert train(data, tmp_path / "run", {"steps": 1}).classes == ("bell", "tyre", composed)


def test_a_model_with_the_other_spelling_is_evaluated_on_its_own_class(trained, data):
    (data / "door").rename(data / "t\u00fcr")
    proto = onnx.load(trained / "model.onnx")
    proto.metadata_props[0].value = proto.metadata_props[0].value.replace('"door"', '"tu\\u0308r"')
    onnx.save(proto, data / "m.onnx")
    model = Model(data / "m.onnx", "cpu")
    examples = open_dataset(data, Request(model=model.spec, testing=True)).examples()
    assert summarise(list(outcomes(model, examples)), model.classes)["by_class"]["tu\u0308r"] == 1


def test_files_that_were_left_out_are_counted_at_the_end(trained, data, tmp_path):
    (data / "bell" / "empty_250k.cu8").touch()
    (data / "door" / "no-rate.cu8").write_bytes(bytes(9000))
    training = sscsr("train", data, "-o", tmp_path / "run", "--steps", 1)
    evaluation = sscsr("evaluate", trained / "model.onnx", data, "--json")
    for result in training, evaluation:
        assert "read 9 files as cf32 at 250 kS/s, centre 433.92 MHz\n" in result.stderr
        assert result.stderr.endswith("left out 2 of 11 files: empty_250k.cu8, no-rate.cu8\n")
    summary = json.loads(evaluation.stdout)
    assert (summary["accuracy"], summary["count"], summary["left_out"]) == (1, 9, 2)


def test_a_class_whose_files_are_all_bad_is_an_error(data, tmp_path):
    (data / "gate").mkdir()
    (data / "gate" / "empty_250k.cu8").touch()
    with pytest.raises(SscsrError, match="class 'gate'"):
        train(data, tmp_path / "run", {"steps": 1})


def test_label_saves_no_command_as_a_class(tmp_path):
    folder = write_captures(tmp_path / "captures", 0, 3, seed=3)
    typed = ["Skip", "unlabeled", "?", "s", "Unknown", "mistake", " UNDO ", "tu\u0308r", "Unlabelled", "Q", "too late"]
    result = sscsr("label", folder, input="\n".join(typed) + "\n")
    assert sorted(note["core:label"] for note in all_notes(folder)) == ["t\u00fcr", "unknown"]
    assert "saved 2 names" in result.stderr
    assert "read as cf32 at 250 kS/s, centre 433.92 MHz" in result.stderr


def all_notes(folder):
    return [note for path in folder.glob("*/*.sigmf-meta") for note in json.loads(path.read_text())["annotations"]]


def test_two_label_runs_on_one_recording_keep_both_answers(tmp_path, rng):
    (tmp_path / "unlabeled").mkdir()
    device_capture(DEVICES["bell"](rng), rng).tofile(tmp_path / "unlabeled" / "a_250k.cf32")
    with subprocess.Popen([*COMMAND, "label", tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert any(b"typical of" in line for line in first.stdout)
        sscsr("label", tmp_path, input="second\n")
        first.communicate(b"first\n", timeout=60)
    assert sorted(note["core:label"] for note in all_notes(tmp_path)) == ["first", "second"]
