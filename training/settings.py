"""Everything that decides a run's result. A method's recipe is a set of departures from the defaults."""

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from sscsr.errors import SscsrError

LIMITS = {"epochs": 1_000_000, "labelled_batch": 8192, "unlabelled_batch": 8192, "segments": 1024}


@dataclass(frozen=True)
class Settings:
    method: str = "sscsr"
    network: str = "compact"
    extra_channels: bool = True
    """Give the network power and the lag product beside I and Q."""
    seed: int = 0
    steps: int = 0
    """0: as many as `epochs` take, but at least `least_steps`."""
    epochs: int = 10
    least_steps: int = 1500
    labelled_batch: int = 32
    unlabelled_batch: int = 64
    labelled_windows: int = 0
    """The paper's M: keep the labels of this many transmissions or ready-cut windows a class. 0: all."""
    unlabelled_windows: int = 0
    """The paper's N: of those that lose their label, use this many a class. 0: all."""
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    cosine: bool = True
    ema: str = "fed-back"
    ema_decay: float = 0.98
    consistency: str = "swapped"
    alpha: float = 0.0
    unlabelled_weight: float = 1.0
    flips: bool = False
    segments: int = 1
    channel: bool = True
    """Augment with what a path and a receiver do: phase, carrier drift, echo, noise."""
    disjoint_views: bool = True
    warm_up: float = 0.1
    """The share of the steps that uses labels alone. A short run gets more."""
    label_draws: int = 400
    """Labels take up more of the batch until each is drawn this often in the run. 0: they never do."""
    balance: float = 1.0
    """The weight of the term against class collapse."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kind = type(field.default)
            if not (type(value) is kind or (kind is float and type(value) is int)):
                raise SscsrError(f"{field.name} must be of type {kind.__name__}, not {value!r}")
            if isinstance(value, int | float) and not 0 <= value < 2**63:
                raise SscsrError(f"{field.name} must be 0 or more, not {value}")
        for name, most in LIMITS.items():
            if not 1 <= getattr(self, name) <= most:
                raise SscsrError(f"{name} must be from 1 to {most}")
        for name in ("ema_decay", "warm_up"):
            if getattr(self, name) >= 1:
                raise SscsrError(f"{name} must be less than 1")
        choose("ema", self.ema, dict.fromkeys(["off", "conventional", "fed-back"]))


PUBLISHED: dict[str, Any] = {
    "epochs": 380,
    "unlabelled_batch": 128,
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "cosine": False,
    "ema_decay": 0.9,
    "alpha": 2.0,
    "segments": 2,
    "channel": False,
    "disjoint_views": False,
    "warm_up": 0.0,
    "label_draws": 0,
    "balance": 0.0,
}
RIVAL = PUBLISHED | {"ema": "off"}


class Recipe(NamedTuple):
    departures: dict[str, Any]
    """From the default settings."""
    loss: str
    """The name of a function in `methods.py`."""
    schedule: Literal["labels only", "warm-up", "both", "pre-training"]
    """When that loss is used. Labels alone train in a warm-up, and after pre-training."""


RECIPES = {
    "sscsr": Recipe({}, "swapped_prediction", "warm-up"),
    "supervised": Recipe({}, "supervised", "labels only"),
    "paper": Recipe(PUBLISHED, "swapped_prediction", "warm-up"),
    "supervised-paper": Recipe(RIVAL, "supervised", "labels only"),
    "supervised-plain": Recipe(RIVAL, "supervised_plain", "labels only"),
    "ssrcnn": Recipe(RIVAL, "ssrcnn", "both"),
    "mat": Recipe(RIVAL, "mat", "both"),
    "simclr": Recipe(RIVAL, "simclr", "pre-training"),
    "dcr": Recipe(RIVAL, "dcr", "both"),
    "cda": Recipe(RIVAL, "cda", "both"),
}


def choose(setting: str, name: str, table: dict[str, Any]) -> Any:
    if name not in table:
        raise SscsrError(f"{setting} must be one of {', '.join(table)}, not {name!r}")
    return table[name]


def settings_for(task: str, /, **chosen: Any) -> Settings:
    """The method's recipe for this task, with the user's choices on top."""
    for name in chosen:
        choose("a setting", name, {field.name: None for field in fields(Settings)})
    recipe = choose("method", chosen.get("method", Settings.method), RECIPES).departures
    implied: dict[str, Any] = {
        "flips": task == "modulation",
        "extra_channels": chosen.get("network", Settings.network) == "compact",
    }
    if "epochs" in chosen:
        implied["least_steps"] = 0
    return Settings(**(recipe | implied | chosen))
