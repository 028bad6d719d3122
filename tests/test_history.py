import numpy as np
import pytest

from sscsr.history import History


@pytest.fixture
def history(monkeypatch):
    monkeypatch.setattr("sscsr.history.PAGE", 16)
    history, samples = History(), np.arange(100, dtype=np.complex64)
    for start in range(0, 100, 10):
        history.append(start, samples[start : start + 10])
    samples[:] = 0  # as GNU Radio reuses its buffer
    return history


@pytest.mark.parametrize(("start", "stop"), [(0, 100), (13, 17), (9, 31), (20, 30), (99, 100), (50, 50)])
def test_it_gives_the_samples_at_their_positions(history, start, stop):
    assert history.read(start, stop).real.tolist() == list(range(start, stop))


@pytest.mark.parametrize(("start", "stop"), [(25, 40), (90, 101), (60, 50)])
def test_samples_that_are_not_held_are_an_error(history, start, stop):
    history.forget(35)
    assert history.read(35, 36) == 35
    with pytest.raises(IndexError):
        history.read(start, stop)
