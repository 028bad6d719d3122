import logging
import uuid
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.sscsr.classifier import classifier

from sscsr.errors import SscsrError
from sscsr.extract.clips import Clipper
from sscsr.io.annotate import annotation, new_metadata, write_metadata
from sscsr.io.files import atomic_write
from sscsr.io.recordings.sigmf_files import SUBJECT
from sscsr.record import Record
from sscsr.spec import UNKNOWN

log = logging.getLogger("sscsr.blocks")

DOUBTFUL = 0.8
METADATA_BYTES = 1000
YEAR_2000 = 946684800
"""A radio's clock that reads less than this is not Unix time."""


class recorder(classifier):
    """A classifier that also saves each transmission's own band as SigMF, ready to be `unlabeled/`.

    keep: "all", "doubtful" (unknown, or under 0.8 in confidence), or "classes" for those in `classes`.
    budget_mb: saving stops once the folder holds this much. Nothing is ever deleted.
    """

    def __init__(
        self,
        folder: str = "unlabeled",
        keep: str = "all",
        classes: Iterable[str] | str = (),
        budget_mb: float = 1000,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._chosen = self.engine.model.known(classes)
        self._rule = "classes" if self._chosen and keep == "all" else keep
        if keep not in ("all", "doubtful", "classes"):
            raise SscsrError(f"keep must be all, doubtful or classes, not {keep!r}")
        self._folder = Path(folder).expanduser()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._room = budget_mb * 1e6 - sum(path.stat().st_size for path in self._folder.iterdir())
        self._clipper: Clipper | None = None
        self._after_gap = False
        new_metadata(np.dtype("<i2"), 1, None)  # its first call imports a library, which would hold the stream up
        self.saved = 0
        self.save_error: OSError | None = None
        """What stopped the saving, if the budget did not. Labels go on."""

    def _keep(self, samples: np.ndarray) -> None:
        # Made now, as the records that a retune or a gap closes belong to the samples before it.
        if not self._clipper or self._after_gap or self._clipper.tuning != (self.sample_rate, self.center_freq):
            self._clipper, self._after_gap = Clipper(self.sample_rate, self.center_freq), False
        self._clipper.forget(self.engine.undecided)
        self._clipper.history.append(self.engine.position, samples)

    def flush(self) -> None:
        with self._lock:
            super().flush()
            self._after_gap = True

    def start(self) -> bool:
        self._after_gap = True
        return super().start()

    def _emit(self, records: list[Record]) -> None:
        super()._emit(records)
        for record in records:
            doubtful = record["label"] == UNKNOWN or record["confidence"] < DOUBTFUL
            if (
                self._room > 0
                and {"all": True, "doubtful": doubtful, "classes": record["label"] in self._chosen}[self._rule]
            ):
                self._save(record)

    def _save(self, record: Record) -> None:
        assert self._clipper is not None
        values, sample_rate, center_freq, placed = self._clipper.clip(record)
        self._room -= values.nbytes + METADATA_BYTES
        if self._room <= 0:
            log.warning("%s has reached its budget; nothing more is saved", self._folder)
            return
        began = record["time"] - placed["start"] / sample_rate if record.get("time", 0) > YEAR_2000 else None
        metadata = new_metadata(values.dtype, sample_rate, center_freq, began)
        note = annotation(placed)
        metadata["annotations"] = [note | {"core:comment": f"{SUBJECT}; {note['core:comment']}"}]
        data = self._folder / f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}.sigmf-data"
        try:
            with atomic_write(data) as file:
                file.write(values.data)
            write_metadata(data.with_suffix(".sigmf-meta"), metadata)
            self.saved += 1
        except OSError as error:
            data.unlink(missing_ok=True)
            self._room, self.save_error = 0, error
            log.error("nothing more is saved: %s: %s", self._folder, error.strerror)
