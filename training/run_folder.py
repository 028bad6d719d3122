"""A run folder: `settings.json` to read, and `checkpoint.pt`, which alone is enough to resume or export."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from sscsr.errors import SscsrError
from sscsr.infer.metadata import Metadata
from sscsr.io.files import CHECKPOINT, RUN_SETTINGS, atomic_write, locked
from sscsr.spec import InputSpec
from sscsr.training.networks import Network, build_network
from sscsr.training.settings import Settings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    settings: Settings
    spec: InputSpec
    classes: tuple[str, ...]
    reading: dict[str, Any]
    """How the data was read: the hints and the range of SNR."""
    digest: str
    state: dict[str, Any]
    metadata: Metadata | None
    """Set once training has finished."""

    def ema_network(self) -> Network:
        network = build_network(self.settings, self.spec, len(self.classes))
        network.load_state_dict(self.state["ema"])
        return network.eval()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. If nothing gets saved there, what was made is removed."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(folder, wait=False))
            except TimeoutError as error:
                raise SscsrError(f"{folder} is in use by another `sscsr train`: choose another folder") from error
            yield
    finally:
        with suppress(OSError):  # one that is not empty stays
            for path in made:
                path.rmdir()


def save_run(folder: Path, run: Run) -> None:
    about = {
        "format_version": FORMAT_VERSION,
        "settings": asdict(run.settings),
        "input": asdict(run.spec),
        "classes": list(run.classes),
        "reading": run.reading,
        "data_digest": run.digest,
    }
    contents = io.BytesIO()
    torch.save(about | {"state": run.state, "card": run.metadata and run.metadata.to_json()}, contents)
    with atomic_write(folder / CHECKPOINT) as file:
        file.write(contents.getbuffer())
    with atomic_write(folder / RUN_SETTINGS) as file:
        file.write(json.dumps(about, indent=2, ensure_ascii=False).encode() + b"\n")


def load_run(folder: Path) -> Run:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise SscsrError(f"{folder}: it is not a run folder: it has no {CHECKPOINT}")
    try:
        saved = torch.load(path, "cpu", weights_only=True)
        newer = saved["format_version"] > FORMAT_VERSION
    except Exception as error:  # a damaged archive can fail in any of torch's layers
        raise SscsrError(f"{path}: it is damaged, or not a gr-sscsr checkpoint") from error
    if newer:
        raise SscsrError(f"{path}: its format version {saved['format_version']} is newer: upgrade gr-sscsr")
    return Run(
        Settings(**saved["settings"]),
        InputSpec(**saved["input"]),
        tuple(saved["classes"]),
        saved["reading"],
        saved["data_digest"],
        saved["state"],
        Metadata.from_json(saved["card"]) if saved["card"] else None,
    )
