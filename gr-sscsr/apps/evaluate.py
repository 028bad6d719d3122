import argparse
import json
import logging
import sys
from pathlib import Path

from sscsr.cli import options as shared
from sscsr.datasets import Request, Tally, open_dataset
from sscsr.evaluation import outcomes, summarise

log = logging.getLogger(__name__)

FIGURES = {
    "accuracy": "likeliest class right",
    "named_right": "named right",
    "named_wrong": "named wrong",
    "unknown": "said unknown",
    "calibration_error": "calibration error",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx", help='"" for the bundled model')
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled data that training has not seen")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", type=Path, metavar="FILE", help="draw the results in a .png, .svg or .pdf")
    shared.add_model_options(parser)
    shared.add_snr_options(parser)
    shared.add_recording_options(parser)


def run(options: argparse.Namespace) -> None:
    if options.report:
        from sscsr.plots import check_picture_name

        check_picture_name(options.report)
    model = shared.load_model(options)
    snr_db = options.min_snr, options.max_snr
    request = Request(hints=shared.hints(options), snr_db=snr_db, model=model.spec, testing=True)
    tally = Tally()
    results = list(outcomes(model, open_dataset(options.data, request, tally).examples()))
    summary = summarise(results, model.classes)
    summary["left_out"] = len(tally.left_out)
    if options.json:
        print(json.dumps(summary))
    else:
        print(f"{summary['count']} examples")
        for key, words in FIGURES.items():
            if key in summary:
                print(f"{summary[key]:7.1%}  {words}")
        for title, key in (("by class", "by_class"), ("by SNR in dB", "by_snr")):
            if summary[key]:
                print(f"\n{title}", *(f"{value:7.1%}  {name}" for name, value in summary[key].items()), sep="\n")
    if options.report:
        from sscsr.plots.report import draw_report

        draw_report(summary, results, options.report)
    sys.stdout.flush()  # so that the count comes last in a log of both streams
    for line in tally.fault_lines():
        log.warning("%s", line)
