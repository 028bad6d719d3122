import gc
import json
import threading
import time
from pathlib import Path

import numpy as np
import pmt
import pytest
import sigmf
import zmq
from gnuradio import blocks, filter, gr, sscsr, zeromq
from gnuradio.sscsr.base import MAX_WAITING_LABELS
from gnuradio.sscsr.tags import TaggedCentre
from helpers import RATE, THREE, band, free_address, labels, psk, wait_for
from scipy.signal import resample_poly

from sscsr import classify_recording, open_recording
from sscsr.cli.flowgraph import callback_sink
from sscsr.datasets import Request, open_dataset
from sscsr.dsp import phasor
from sscsr.infer.model import BUNDLED
from sscsr.io import pmt_bytes
from sscsr.io.sockets import Socket

EXPECTED = [name for name, *_ in THREE]


def stored(debug):
    return [pmt.to_python(debug.get_message(index)) for index in range(debug.num_messages())]


def held(kind):
    return len(list(Path("/proc/self", kind).iterdir()))


def tag(offset, key, value):
    return gr.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))


def run(block, samples, tags=(), chunk=None, sink=None):
    top, debug = gr.top_block(), blocks.message_debug()
    source = blocks.vector_source_c(samples, False, 1, list(tags))
    if chunk:
        source.set_max_noutput_items(chunk)
    top.connect(source, block, *([sink] if sink else []))
    top.msg_connect(block, "labels", debug, "store")
    top.run()
    return stored(debug)


@pytest.mark.parametrize("chunk", [333, None])
@pytest.mark.parametrize("detect", [True, False])
def test_the_block_matches_the_engine_to_the_last_label(classify, bursts, chunk, detect):
    records = run(sscsr.classifier(sample_rate=RATE, detect=detect, threads=2), bursts, chunk=chunk)
    expected = classify(bursts, detect=detect)
    assert [(r["label"], r["start"], r["length"]) for r in records] == [
        (r["label"], r["start"], r["length"]) for r in expected
    ]
    assert records[-1]["scores"] == pytest.approx(expected[-1]["scores"], abs=1e-3)


def test_receiver_tags_are_honoured(bursts):
    tags = [
        tag(0, "rx_rate", pmt.from_double(RATE)),
        tag(0, "rx_freq", pmt.from_double(100e6)),
        tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(50), pmt.from_double(0.25))),
        tag(130_000, "rx_freq", pmt.from_double(200e6)),
    ]
    records = run(sscsr.classifier(), bursts, tags)
    assert [record["frequency"] for record in records] == pytest.approx([100.05e6, 199.9375e6, 200.025e6], abs=1500)
    assert [record["time"] for record in records] == pytest.approx(
        [50.25 + record["start"] / RATE for record in records]
    )


def hertz_tags(offset, **values):
    return [tag(offset, key, pmt.from_double(value)) for key, value in values.items()]


def test_the_given_rate_and_centre_hold_after_a_translating_decimator(bursts):
    wide = resample_poly(bursts, 8, 1) * phasor(0.25 * np.arange(8 * len(bursts)))
    source = blocks.vector_source_c(wide, False, 1, hertz_tags(0, rx_rate=8 * RATE, rx_freq=100e6))
    channel = filter.freq_xlating_fir_filter_ccf(8, filter.firdes.low_pass(1, 8, 0.5, 0.1), 2 * RATE, 8 * RATE)
    top, debug = gr.top_block(), blocks.message_debug()
    classifier = sscsr.classifier(sample_rate=RATE, center_freq=100.5e6)
    top.connect(source, channel, classifier)
    top.msg_connect(classifier, "labels", debug, "store")
    top.run()
    assert [record["frequency"] for record in stored(debug)] == pytest.approx(
        [100.5e6 + centre * RATE for *_, centre in THREE], abs=1500
    )


def test_later_tags_move_the_given_rate_and_centre_in_step(bursts):
    tags = hertz_tags(0, rx_rate=2e6, rx_freq=100e6) + hertz_tags(50_000, rx_rate=2e6, rx_freq=100e6)
    tags += hertz_tags(130_000, rx_rate=4e6, rx_freq=200e6)
    records = run(sscsr.classifier(sample_rate=RATE, center_freq=100.5e6), bursts, tags)
    assert [record["frequency"] for record in records] == pytest.approx([100.55e6, 200.375e6, 200.55e6], abs=3000)


def test_a_rate_that_the_radio_rounded_is_taken_from_its_tag(bursts):
    classifier = sscsr.classifier(sample_rate=RATE)
    run(classifier, bursts[:5000], hertz_tags(0, rx_rate=RATE + 400))
    assert classifier.sample_rate == RATE + 400


def test_a_retune_that_is_both_set_and_tagged_counts_once():
    centre = TaggedCentre(100.5e6)
    centre.follow(100e6)
    centre.restate(200.5e6)
    centre.restate(300.5e6)
    assert [centre.follow(200e6), centre.follow(300e6)] == [300.5e6, 300.5e6]


@pytest.mark.parametrize("radio_clock", [None, 0, 1_500_000_000])
def test_live_records_have_clock_time_whatever_the_radio_says(bursts, radio_clock):
    stamp = pmt.make_tuple(pmt.from_uint64(radio_clock or 0), pmt.from_double(0))
    source = blocks.vector_source_c(bursts, False, 1, [] if radio_clock is None else [tag(0, "rx_time", stamp)])
    top, debug, classifier = gr.top_block(), blocks.message_debug(), sscsr.classifier(sample_rate=RATE, live=True)
    top.connect(source, blocks.throttle(8, RATE), classifier)
    top.msg_connect(classifier, "labels", debug, "store")
    began = time.time()
    top.run()
    assert len(stored(debug)) == 3
    assert all(began + record["start"] / RATE - 0.1 < record["time"] < time.time() for record in stored(debug))


def test_a_long_signal_keeps_its_time_through_many_corrections(rng):
    samples = band(600_000, [(80_000, psk(4, 500_000, rng), 0.2)], rng)
    tags = [tag(at, "rx_time", pmt.from_double(50 + 1.01 * at / RATE)) for at in range(0, len(samples), 1000)]
    records = run(sscsr.classifier(sample_rate=RATE, interval=60), samples, tags)
    assert records
    assert [record["time"] for record in records] == pytest.approx(
        [50 + 1.01 * record["start"] / RATE for record in records], abs=1e-4
    )


def test_our_pmt_bytes_are_gnu_radios():
    record = {"label": "tür", "start": 2**40, "seq": -3, "scores": {"a": 0.5}}
    assert pmt.to_python(pmt.deserialize_str(pmt_bytes.encode(record))) == record
    assert pmt_bytes.decode(pmt.serialize_str(pmt.to_pmt(record))) == record


def publish(bursts, sink):
    top, classifier = gr.top_block(), sscsr.classifier(sample_rate=RATE)
    top.connect(blocks.vector_source_c(bursts), classifier)
    top.msg_connect(classifier, "labels", sink, "labels")
    time.sleep(0.5)  # for subscriptions to arrive
    top.run()


@pytest.mark.parametrize(("stock", "format"), [(True, "pmt"), (False, "pmt"), (False, "json")])
def test_another_flowgraph_subscribes(bursts, stock, format):
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*", format)
    source = (zeromq.sub_msg_source if stock else sscsr.zmq_label_source)(sink.last_endpoint())
    top, debug = gr.top_block(), blocks.message_debug()
    top.msg_connect(source, "out" if stock else "labels", debug, "store")
    top.start()
    try:
        publish(bursts, sink)
        wait_for(lambda: debug.num_messages() == 3, 10)
    finally:
        top.stop()
        top.wait()
    assert labels(stored(debug)) == EXPECTED


def test_plain_pyzmq_reads_json(bursts):
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*", "json")
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    subscriber.socket.rcvtimeo = 10_000
    publish(bursts, sink)
    assert [json.loads(subscriber.socket.recv())["label"] for _ in THREE] == EXPECTED


def test_a_busy_port_or_a_missing_model_fails_at_once_and_a_dropped_sink_frees_its_port():
    address = free_address()
    first = sscsr.zmq_label_sink(address)
    with pytest.raises(sscsr.SscsrError, match="in use"):
        sscsr.zmq_label_sink(address)
    del first
    assert sscsr.zmq_label_sink(address).last_endpoint() == address
    with pytest.raises(sscsr.SscsrError, match="No such file"):
        sscsr.classifier("missing.onnx")


def test_a_sink_collected_in_a_cycle_frees_its_port():
    address = free_address()
    sink = sscsr.zmq_label_sink(address)
    sink.itself = sink
    del sink
    gc.collect()
    assert sscsr.zmq_label_sink(address).last_endpoint() == address


def test_a_block_held_only_by_its_flowgraph_survives(bursts):
    top, debug = gr.top_block(), blocks.message_debug()
    classifier = sscsr.classifier(sample_rate=RATE)
    top.connect(blocks.vector_source_c(bursts), classifier)
    top.msg_connect(classifier, "labels", debug, "store")
    del classifier
    gc.collect()
    top.run()
    assert labels(stored(debug)) == EXPECTED


def test_an_error_in_the_block_ends_the_flowgraph_and_is_reported(bursts, caplog):
    classifier = sscsr.classifier(sample_rate=RATE)
    assert run(classifier, bursts, [tag(1000, "rx_rate", pmt.from_double(-1))]) == []
    assert "sample rate" in str(classifier.error)
    assert "stopped" in caplog.text


@pytest.mark.parametrize("detect", [True, False])
def test_swapping_the_model_loses_nothing_and_a_bad_one_is_refused(classify, bursts, tmp_path, caplog, detect):
    (tmp_path / "new.onnx").write_bytes(BUNDLED.read_bytes())
    top, debug, classifier = (gr.top_block(), blocks.message_debug(), sscsr.classifier(sample_rate=RATE, detect=detect))
    top.connect(blocks.vector_source_c(bursts), blocks.throttle(8, RATE), classifier)
    top.msg_connect(classifier, "labels", debug, "store")
    top.start()
    wait_for(lambda: classifier.engine.position > 85_000)
    for name in ("new.onnx", "missing.onnx"):
        classifier.to_basic_block()._post(pmt.intern("control"), pmt.to_pmt({"model": str(tmp_path / name)}))
    top.wait()
    assert classifier.model == str(tmp_path / "new.onnx")
    assert "keeping the old settings" in caplog.text
    assert sum(r["length"] for r in stored(debug)) == sum(r["length"] for r in classify(bursts, detect=detect))


@pytest.mark.parametrize("live", [True, False])
def test_a_slow_block_sheds_when_live_and_waits_otherwise(rng, live):
    classifier = sscsr.classifier(sample_rate=RATE, detect=False, live=live)
    push = classifier.engine.push
    classifier.engine.push = lambda *arguments: time.sleep(0.2) or push(*arguments)
    records = run(classifier, np.ones(3 << 20, np.complex64))
    assert bool(classifier.shed_samples) == live
    assert sum(record["length"] for record in records) == pytest.approx(
        (3 << 20) - classifier.shed_samples, abs=8 * 1024 * live
    )
    assert classifier.engine.position == 3 << 20


def test_labels_do_not_pile_up_before_a_slow_block():
    released, received = threading.Event(), []
    top, classifier = gr.top_block(), sscsr.classifier(sample_rate=RATE, detect=False, interval=0)
    sink = callback_sink(lambda record: released.wait() and received.append(record["seq"]))
    top.connect(blocks.null_source(8), blocks.head(8, 2 * MAX_WAITING_LABELS * 1024), classifier)
    top.msg_connect(classifier, "labels", sink, "labels")
    top.start()
    try:
        wait_for(lambda: classifier.engine.seq > MAX_WAITING_LABELS)
        time.sleep(1)
        waiting = classifier.engine.seq
    finally:
        released.set()
        top.wait()
    assert waiting < MAX_WAITING_LABELS + 1000
    assert received == list(range(2 * MAX_WAITING_LABELS))


def test_200_restarts_leak_nothing_and_labels_still_flow(bursts):
    top, debug = gr.top_block(), blocks.message_debug()
    classifier, sink = (
        sscsr.classifier(sample_rate=RATE, detect=False, threads=2, interval=0.01),
        sscsr.zmq_label_sink("tcp://127.0.0.1:*"),
    )
    top.connect(blocks.vector_source_c(bursts, True), classifier)
    top.msg_connect(classifier, "labels", sink, "labels")
    top.msg_connect(classifier, "labels", debug, "store")
    for turn in range(200):
        top.start()
        top.lock()
        top.unlock()
        if turn % 50 == 49:
            seen = debug.num_messages()
            wait_for(lambda seen=seen: debug.num_messages() > seen)
        top.stop()
        top.wait()
        if turn == 0:
            before = held("fd"), held("task")
    wait_for(lambda: held("fd") <= before[0] and held("task") <= before[1], 10)  # joined threads linger a moment
    assert classifier.error is None


def test_the_tagger_passes_every_sample_and_tags_each_start(bursts):
    sink = blocks.vector_sink_c()
    records = run(sscsr.tagger(sample_rate=RATE), bursts, [tag(7, "mine", pmt.PMT_T)], sink=sink)
    np.testing.assert_array_equal(sink.data(), bursts)
    assert [t.offset for t in sink.tags()] == [7, *(record["start"] for record in records)]
    assert labels(pmt.to_python(t.value) for t in sink.tags()[1:]) == EXPECTED


def test_the_gate_passes_only_the_chosen_classes_whole(bursts):
    sink = blocks.vector_sink_c()
    first, _, last = run(sscsr.gate("QPSK, BPSK", sample_rate=RATE), bursts, sink=sink)
    np.testing.assert_array_equal(
        sink.data(), np.concatenate([bursts[r["start"] :][: r["length"]] for r in (first, last)])
    )
    assert [t.offset for t in sink.tags()] == [0, first["length"]]
    with pytest.raises(sscsr.SscsrError, match="no class 'QPKS'"):
        sscsr.gate("QPKS")


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, EXPECTED), ({"classes": ["2FSK"]}, ["2FSK"]), ({"keep": "doubtful"}, []), ({"budget_mb": 0.15}, ["QPSK"])],
)
def test_the_recorder_saves_what_was_asked_for(model, bursts, tmp_path, options, expected):
    run(sscsr.recorder(str(tmp_path), sample_rate=RATE, center_freq=433.92e6, **options), bursts)
    saved = sorted(tmp_path.glob("*.sigmf-meta"))
    assert [record["label"] for path in saved for record in classify_recording(open_recording(path), model)] == expected
    for path in saved:
        sigmf.fromfile(path).validate()
        assert not open_recording(path).annotations


def test_a_recorded_transmission_is_small_and_keeps_its_name_beside_a_stronger_neighbour(model, rng, tmp_path):
    sent = [(300_000, psk(2, 400_000, rng, 200), 0.2), (250_000, 10 * psk(4, 500_000, rng, 200), 0.2085)]
    samples, captures = band(1_000_000, sent, rng, 1), tmp_path / "captures"
    run(sscsr.recorder(str(captures / "weak"), classes="BPSK", sample_rate=2.4e6, center_freq=433e6), samples)
    (data,) = captures.glob("weak/*.sigmf-data")
    assert data.stat().st_size < samples.nbytes / 50
    said = {
        each.label: model.judge(each.windows, each.counts)[0][0].label
        for each in open_dataset(captures, Request("modulation")).examples()
    }
    assert said == {"weak": "BPSK", None: "QPSK"}
    found = {record["label"]: record["frequency"] for record in classify_recording(open_recording(data), model)}
    assert found["BPSK"] == pytest.approx(433e6 + 0.2 * 2.4e6, abs=500)


@pytest.mark.parametrize("detached", [False, True])
def test_file_meta_recordings_are_read(model, bursts, tmp_path, detached):
    top = gr.top_block()
    extras = pmt.dict_add(pmt.make_dict(), pmt.intern("rx_freq"), pmt.from_double(1e8))
    sink = blocks.file_meta_sink(
        8, str(tmp_path / "a.dat"), RATE, 1, blocks.GR_FILE_FLOAT, True, 100_000, extras, detached
    )
    top.connect(blocks.vector_source_c(bursts), sink)
    top.run()
    sink.close()
    recording = open_recording(tmp_path / "a.dat")
    assert (recording.length, recording.sample_rate, recording.segments[0].center_freq) == (len(bursts), RATE, 1e8)
    assert labels(classify_recording(recording, model)) == EXPECTED


def test_the_display_shows_the_labels_and_the_signal(bursts):
    from PyQt5.QtWidgets import QApplication

    application = QApplication.instance() or QApplication([])
    top, source = gr.top_block(), blocks.vector_source_c(bursts, True)
    classifier, display = sscsr.classifier(sample_rate=RATE), sscsr.display(RATE, seconds=2)
    throttle = blocks.throttle(8, 2 * RATE)
    top.connect(source, throttle, classifier)
    top.connect(throttle, display)
    top.msg_connect(classifier, "labels", display, "labels")
    panel = display.qwidget()
    top.start()
    wait_for(lambda: application.processEvents() or panel.table.rowCount() >= 2)
    top.stop()
    top.wait()
    assert panel.table.item(panel.table.rowCount() - 1, 0).text() == "QPSK"
    assert not panel.grab().isNull()
    profile = panel.canvas.waterfall.shades().mean(0)
    assert profile[round(0.7 * 512)] > profile[round(0.95 * 512)] + 3
