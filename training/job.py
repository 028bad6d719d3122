"""One `sscsr train`: read the data, train with a checkpoint after each epoch, calibrate."""

import logging
import sys
import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import distributed
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from sscsr.datasets import Request, Tally, open_dataset
from sscsr.errors import SscsrError
from sscsr.infer.metadata import Metadata
from sscsr.io.recordings import Hints
from sscsr.spec import class_name
from sscsr.training.calibrate import accuracy, calibrate, outputs
from sscsr.training.corpus import Corpus, gather
from sscsr.training.devices import choose_device, is_first_rank, process_group
from sscsr.training.run_folder import Run, claimed, load_run, save_run
from sscsr.training.settings import Settings, settings_for
from sscsr.training.trainer import Trainer

log = logging.getLogger(__name__)

VALIDATION_SECONDS = 30
PROGRESS_SECONDS = 60


def train(
    data: Path,
    folder: Path,
    chosen: dict[str, Any],
    request: Request | None = None,
    device: str = "auto",
    resume: bool = False,
    init: Path | None = None,
    tally: Tally | None = None,
) -> Run:
    """`chosen` are fields of `Settings`. `init` is a run to fine-tune. `tally` learns what became of the files."""
    request = request or Request()
    target = choose_device(device)
    with claimed(folder) if is_first_rank() else nullcontext():
        started = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
        if started and not resume:
            raise SscsrError(f"{folder} already exists: continue it with --resume, or choose another folder")
        earlier = load_run(folder) if started else load_run(init) if init else None
        if earlier:
            request, chosen = _inherit(earlier, request, chosen, resuming=started)
        # Joining waits for the first rank, so the folder is there by then.
        with process_group(target):
            dataset = open_dataset(data, request, tally)
            settings = settings_for(dataset.spec.task, **chosen)
            corpus, validation = _split(gather(dataset.spec, dataset.examples(), folder), settings)
            trainer = Trainer(corpus, settings, target)
            if earlier and started:
                if earlier.digest != corpus.digest:
                    raise SscsrError(f"{data} is not the data that {folder} was started on; fine-tune with --init")
                trainer.restore(earlier.state)
            elif earlier:
                trainer.start_from(earlier.state["ema"], tuple(map(class_name, earlier.classes)), corpus.classes)
            reading = {
                "hints": asdict(request.hints),
                "snr_db": [float(np.clip(edge, -999, 999)) for edge in request.snr_db],
            }
            run = Run(settings, corpus.spec, corpus.classes, reading, corpus.digest, trainer.state(), None)
            if distributed.is_initialized():
                distributed.barrier()
            if is_first_rank():
                return _train_and_record(trainer, corpus, validation, folder, run)
            while trainer.step < trainer.steps:
                trainer.run_epoch()
            return run


def _split(corpus: Corpus, settings: Settings) -> tuple[Corpus, np.ndarray]:
    """What is trained on, and the transmissions that are held out for validation."""
    if not settings.labelled_windows:
        return corpus.split_validation(settings.seed)
    # The paper's M is the number trained on, so none of those is held out.
    corpus = corpus.with_few_labels(settings.labelled_windows, settings.unlabelled_windows, settings.seed)
    return corpus, corpus.labelled[:0]


def _inherit(earlier: Run, request: Request, chosen: dict[str, Any], resuming: bool) -> tuple[Request, dict[str, Any]]:
    """A resumed run keeps all its settings; a fine-tuned one keeps its network and its input."""
    kept = asdict(earlier.settings)
    if resuming:
        request = replace(request, hints=Hints(**earlier.reading["hints"]), snr_db=tuple(earlier.reading["snr_db"]))
    else:
        kept = {name: kept[name] for name in ("network", "extra_channels")}
    asked = chosen | {"task": request.task, "window": request.window}
    for name, value in (kept | asdict(earlier.spec)).items():
        if asked.get(name) not in (None, value):
            raise SscsrError(f"the earlier run has {name} {value}, which cannot change to {asked[name]}")
    return replace(request, model=earlier.spec), chosen | kept


def _train_and_record(trainer: Trainer, corpus: Corpus, validation: np.ndarray, folder: Path, run: Run) -> Run:
    log.info(
        "training on %s: %d classes; %d labelled, %d unlabelled and %d validation windows of %d samples",
        trainer.device,
        len(corpus.classes),
        *(part["count"].sum() for part in (corpus.labelled, corpus.unlabelled, validation)),
        corpus.spec.window,
    )
    if len(corpus.unlabelled) and run.settings.method == "sscsr" and not trainer.phases[-1].unlabelled:
        log.info("the labels alone fill %d steps; more --steps would use the unlabelled data too", trainer.steps)
    save_run(folder, run)
    validated = time.monotonic()
    # Into a log file, the bar writes a line a minute.
    redraw = 0.1 if sys.stderr.isatty() else PROGRESS_SECONDS
    with (
        SummaryWriter(folder / "tensorboard", purge_step=trainer.step + 1) as board,
        tqdm(
            initial=trainer.step, total=trainer.steps, unit="step", mininterval=redraw, maxinterval=PROGRESS_SECONDS
        ) as bar,
    ):
        while trainer.step < trainer.steps:
            figures = {"loss": trainer.run_epoch(bar.update)}
            if len(validation) and (time.monotonic() - validated > VALIDATION_SECONDS or trainer.step == trainer.steps):
                figures["validation"] = accuracy(outputs(trainer.ema, corpus, validation))
                validated = time.monotonic()
            for name, value in figures.items():
                board.add_scalar(name, value, trainer.step)
            bar.set_postfix(figures, refresh=False)
            save_run(folder, replace(run, state=trainer.state()))
    metadata = Metadata(corpus.spec, corpus.classes, calibrate(trainer.ema, corpus, validation))
    run = replace(run, state=trainer.state(), metadata=metadata)
    save_run(folder, run)
    return run
