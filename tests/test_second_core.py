import os
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import wait_for

from sscsr import Model, StreamClassifier
from sscsr.history import PAGE
from sscsr.simulate.trials import hopper
from sscsr.stages.second_core import SecondCore


def children():
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


@pytest.fixture(scope="module")
def stream():
    rng = np.random.default_rng(5)
    trial = hopper(rng)
    return np.resize(trial.scene(rng).samples, 32 * PAGE), trial.sample_rate


def hurried(stream, halfway, monkeypatch):
    """The records, and how many jobs the second process answered."""
    answers, answer = [], SecondCore.answer
    monkeypatch.setattr(SecondCore, "answer", lambda core: answers.append(answer(core)) or answers[-1])
    (samples, rate), before = stream, children()
    classifier, records = StreamClassifier(Model(provider="cpu", threads=2), rate), []
    for index, page in enumerate(samples.reshape(-1, PAGE)):
        undecided, new = classifier.undecided, classifier.push(page, more_waiting=True)
        assert all(record["start"] >= undecided for record in new)
        records += new
        if index == 10:
            wait_for(classifier._namer._second.is_ready)
        if index == 20:
            halfway(*children() - before)
    records += classifier.finish()
    classifier.release()
    assert children() == before
    return records, len(answers)


def places(records):
    return [
        (record["label"], record["start"], record["length"], record["frequency"], record["seq"]) for record in records
    ]


def test_a_second_core_changes_no_record(classify, stream, monkeypatch):
    records, answers = hurried(stream, lambda pid: None, monkeypatch)
    assert answers > 10
    assert places(records) == places(classify(stream[0], PAGE, sample_rate=stream[1]))


def test_no_record_is_lost_if_the_second_process_dies(classify, stream, monkeypatch, caplog):
    records, _ = hurried(stream, lambda pid: os.kill(pid, signal.SIGKILL), monkeypatch)
    assert "second process has ended" in caplog.text
    assert places(records) == places(classify(stream[0], PAGE, sample_rate=stream[1]))


def test_one_core_goes_on_if_no_process_can_start(classify, stream, monkeypatch, caplog):
    monkeypatch.setattr("sys.executable", "/no/such/python")
    samples, rate = stream[0][: 12 * PAGE], stream[1]
    records = classify(samples, model=Model(provider="cpu", threads=2), sample_rate=rate)
    assert "could not start" in caplog.text
    assert places(records) == places(classify(samples, sample_rate=rate))
