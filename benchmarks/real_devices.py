"""The user's journey on real sensors, by the commands: three labels a class, and labels from `sscsr label`."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pmt
from common import COMMAND, print_header, print_row, real_captures, split_captures
from gnuradio import blocks, gr, sscsr, zeromq
from on_air import main_label

from sscsr import Hints, Model, classify_recording, open_recording
from sscsr.io.recordings import find_recordings

ANSWERS = 15


def command(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def trained(data, seed):
    command("train", data, "-o", data.with_name("run"), "--seed", seed)
    command("export", data.with_name("run"), "-o", data.with_name("model.onnx"))
    return data.with_name("model.onnx")


def through_flowgraph(model, path):
    """The records that GNU Radio's own ZMQ subscriber gets."""
    recording = open_recording(path)
    sender, receiver, debug = gr.top_block(), gr.top_block(), blocks.message_debug()
    classifier = sscsr.classifier(str(model), recording.sample_rate, provider="cpu")
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*")
    sender.connect(blocks.vector_source_c(np.concatenate(list(recording.segments[0].chunks()))), classifier)
    sender.msg_connect(classifier, "labels", sink, "labels")
    receiver.msg_connect(zeromq.sub_msg_source(sink.last_endpoint()), "out", debug, "store")
    receiver.start()
    time.sleep(0.3)
    sender.run()
    time.sleep(0.3)
    receiver.stop()
    receiver.wait()
    return [pmt.to_python(debug.get_message(index)) for index in range(debug.num_messages())]


def three_labels(work, seed):
    """Seconds of training; then the shares of own captures named right, and of two sets of strangers unknown."""
    training, test = split_captures(real_captures() / "ism-models", work, 3, seed)
    began = time.monotonic()
    model = trained(training, seed)
    seconds = time.monotonic() - began
    right = [main_label(through_flowgraph(model, path)) == path.parent.name for path in find_recordings(test, Hints())]
    loaded, shares = Model(model, "cpu"), [np.mean(right)]
    for strangers in ("ism-strangers", "ism-units"):
        paths = find_recordings(real_captures() / strangers, Hints())
        shares.append(
            np.mean([main_label(list(classify_recording(open_recording(p), loaded))) == "unknown" for p in paths])
        )
    return f"{seconds:.0f}", *(f"{100 * share:.1f}" for share in shares)


def labelling(work, seed):
    """Accuracy from scripted answers to `sscsr label`, and from as many captures picked at random."""
    shares = []
    for way in ("asked", "random"):
        training, test = split_captures(real_captures() / "ism-models", work / way, 0, seed)
        if way == "asked":
            asking = [*COMMAND, "label", training, "--count", str(ANSWERS)]
            with subprocess.Popen(
                asking, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
            ) as process:
                for line in process.stdout:
                    if line.strip().endswith(".cu8"):
                        print(Path(line.strip()).name.rpartition("-")[0], file=process.stdin)
        else:
            for path in np.random.default_rng(seed).choice(sorted(training.glob("*/*")), ANSWERS, replace=False):
                (training / path.name.rpartition("-")[0]).mkdir(exist_ok=True)
                shutil.move(path, training / path.name.rpartition("-")[0])
        summary = json.loads(command("evaluate", trained(training, seed), test, "--json"))
        shares.append(f"{100 * summary['named_right']:.1f}")
    return shares


PARTS = {
    "three_labels": (three_labels, "training, s", "named right %", "ism-strangers unknown %", "ism-units unknown %"),
    "labelling": (labelling, "asked: named right %", "random: named right %"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts:
        measure, *titles = PARTS[part]
        print_header("seed", *titles)
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as scratch:
                print_row(seed, *measure(Path(scratch), seed))
