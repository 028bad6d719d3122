import argparse
import contextlib
import logging

import zmq

from sscsr.cli.options import positive
from sscsr.io.sockets import DEFAULT_ADDRESS, Subscriber, parse
from sscsr.io.table import Printer

log = logging.getLogger(__name__)

MAX_RECEIVERS = 4096
POLL_SECONDS = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "addresses", nargs="*", default=[DEFAULT_ADDRESS], metavar="ADDRESS", help=f"default: {DEFAULT_ADDRESS}"
    )
    parser.add_argument("--json", action="store_true", help="print JSON Lines")
    parser.add_argument("--count", type=positive, help="end after this many records")


def run(options: argparse.Namespace) -> None:
    # A socket each, so that receivers without a name still have their own sequence.
    subscribers = {address: Subscriber(address) for address in options.addresses}
    sockets = [subscriber.socket for subscriber in subscribers.values()]
    show = Printer(options.json, clock_time=True)
    expected: dict[tuple[str, str], int] = {}
    log.info("listening to %s", ", ".join(subscribers))
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            zmq.select(sockets, [], [], POLL_SECONDS)
            for address, subscriber in subscribers.items():
                if (frame := subscriber.receive(0)) is None or not (record := parse(frame)):
                    continue
                receiver = address, record.get("source", "")
                if "seq" in record and (receiver in expected or len(expected) < MAX_RECEIVERS):
                    missed = record["seq"] - expected.get(receiver, record["seq"])
                    if missed:
                        news = f"gap in seq: {missed} records missed" if missed > 0 else "it has restarted"
                        log.warning("%s: %s", " ".join(receiver).strip(), news)
                    expected[receiver] = record["seq"] + 1
                several = len(subscribers) > 1 and not options.json
                show({"source": receiver[0]} | record if several else record)
                if show.count == options.count:
                    return
