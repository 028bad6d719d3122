import argparse
import math
import time
from typing import Any

from sscsr.cli.options import positive
from sscsr.io.table import hertz_text

SAMPLE_RATE = 250_000
CONNECT_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=positive, default=12, help="default: 12, one for each modulator")
    parser.add_argument("--gui", action="store_true", help="show a waterfall with the labels")


def run(options: argparse.Namespace) -> int:
    import zmq
    from gnuradio import blocks, gr, sscsr  # type: ignore[attr-defined]
    from gnuradio.sscsr.modulators import MODULATORS, demo_source

    from sscsr.cli.flowgraph import add_window, run_to_end
    from sscsr.io.sockets import Socket, parse

    throttle = blocks.throttle(gr.sizeof_gr_complex, SAMPLE_RATE)
    classifier = sscsr.classifier(sample_rate=SAMPLE_RATE)
    sink = sscsr.zmq_label_sink("tcp://127.0.0.1:*")
    top = gr.top_block()
    top.connect(
        demo_source(SAMPLE_RATE), blocks.head(gr.sizeof_gr_complex, options.seconds * SAMPLE_RATE), throttle, classifier
    )
    top.msg_connect(classifier, "labels", sink, "labels")
    application = add_window(top, throttle, classifier) if options.gui else None
    subscriber = Socket(zmq.SUB, [sink.last_endpoint()])
    time.sleep(CONNECT_SECONDS)

    print(f"GNU Radio modulators -> channel -> classifier -> {sink.last_endpoint()} -> subscriber\n")
    print(f"{'second':>6}  {'sent':<7}{'recognised':<11}{'conf.':>5} {'frequency':>12} {'SNR':>6}", flush=True)
    verdicts = []

    def show(wait_ms: int = 0) -> bool:
        """Print what has arrived, and say whether the stream is over."""
        while subscriber.socket.poll(wait_ms):
            record: Any = parse(subscriber.socket.recv())
            second = math.floor((record["start"] + record["length"] / 2) / SAMPLE_RATE)
            sent = list(MODULATORS)[second % len(MODULATORS)]
            verdicts.append(record["label"] == sent)
            print(
                f"{second:>6}  {sent:<7}{record['label']:<11}{record['confidence']:>5.0%}",
                f"{hertz_text(record['frequency']):>12} {record.get('snr_db', math.nan):>3.0f} dB",
                flush=True,
            )
        return classifier.engine.position >= options.seconds * SAMPLE_RATE

    run_to_end(top, classifier, application, show)
    show(wait_ms=100)
    print(f"\n{sum(verdicts)} of {len(verdicts)} recognised")
    return int(bool(classifier.error))
