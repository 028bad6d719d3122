import argparse
import logging
from pathlib import Path

from sscsr.cli import options as shared
from sscsr.errors import SscsrError
from sscsr.infer.model import Model
from sscsr.io.recordings import each_once, find_recordings, open_recording
from sscsr.io.table import Printer, printable
from sscsr.pipeline import classify_recording

log = logging.getLogger(__name__)

BESIDE = Path()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a recording, or a folder of them")
    shared.add_classifier_options(parser)
    parser.add_argument(
        "--plot",
        nargs="?",
        type=Path,
        const=BESIDE,
        metavar="PICTURE",
        help="draw the spectrogram with labelled boxes in this .png, .svg or .pdf, or this folder (default: here)",
    )
    parser.add_argument("--annotate", action="store_true", help="add the labels to the recording's .sigmf-meta")
    shared.add_recording_options(parser)


def _picture_paths(options: argparse.Namespace) -> list[Path | None]:
    if options.plot is None:
        return [None] * len(options.files)
    if options.plot.suffix and not options.plot.is_dir():
        from sscsr.plots import check_picture_name

        check_picture_name(options.plot)
        if len(options.files) > 1:
            raise SscsrError("with several files, --plot takes a folder")
        return [options.plot]
    names = [path.name for path in options.files]
    numbered = len(set(names)) < len(names)
    return [options.plot / (f"{n}-{name}.png" if numbered else f"{name}.png") for n, name in enumerate(names, 1)]


def _classify(path: Path, picture: Path | None, model: Model, options: argparse.Namespace) -> None:
    if path.is_dir():
        raise SscsrError(f"{path}: it holds no recordings")
    recording = open_recording(path, shared.hints(options))
    if not options.json and len(options.files) > 1:
        print(f"\n{printable(path)}")
    log.info("%s: %s%s", path, recording.reading, f" (with {recording.sidecar.name})" if recording.sidecar else "")
    show, kept = Printer(options.json, recording.sample_rate if recording.has_one_rate else None), []
    for record in classify_recording(recording, model, **shared.stream_options(options)):
        show(record | {"file": str(path)})
        if picture or options.annotate:
            kept.append(record)
    if not show.count:
        log.info("%s: no signal was found", path)
    if options.annotate:
        from sscsr.io.annotate import annotate

        log.info("annotated %s", annotate(recording, kept))
    if picture:
        from sscsr.plots.spectrogram import draw_spectrogram

        draw_spectrogram(recording, kept, picture, options.sensitivity if options.detect else None)
        log.info("drew %s", picture)


def _recordings(options: argparse.Namespace) -> list[Path]:
    """A folder with no recording stays in the list, to be reported in its turn."""
    found = ((path.is_dir() and find_recordings(path, shared.hints(options))) or [path] for path in options.files)
    return each_once([path for paths in found for path in paths])


def run(options: argparse.Namespace) -> int:
    options.files = _recordings(options)
    pictures = _picture_paths(options)
    model = shared.load_model(options)
    failed = False
    for path, picture in zip(options.files, pictures, strict=True):
        try:
            _classify(path, picture, model, options)
        except SscsrError as error:
            log.error("%s", error)
            failed = True
    return int(failed)
