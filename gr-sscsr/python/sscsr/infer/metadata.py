"""The metadata that makes one ONNX file a whole model."""

import base64
import json
from dataclasses import asdict, dataclass

import numpy as np

from sscsr.errors import SscsrError
from sscsr.infer.decide import POOL_SIZES, Calibration
from sscsr.spec import InputSpec, check_classes

FORMAT_VERSION = 1
KEY = "sscsr"


@dataclass(frozen=True)
class Metadata:
    spec: InputSpec
    classes: tuple[str, ...]
    calibration: Calibration

    def to_json(self) -> str:
        bank = self.calibration.bank
        return json.dumps(
            {
                "format_version": FORMAT_VERSION,
                "classes": self.classes,
                **asdict(self.spec),
                "sharpness": self.calibration.sharpness.tolist(),
                "radius": self.calibration.radius.tolist(),
                "bank_shape": bank.shape,
                "bank": base64.b64encode(bank.astype("<f2").tobytes()).decode(),
            }
        )

    @classmethod
    def from_json(cls, text: str) -> "Metadata":
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise SscsrError(f"its format version {fields['format_version']} is newer: upgrade gr-sscsr")
            spec = InputSpec(*(fields[name] for name in InputSpec.__dataclass_fields__))
            classes = tuple(fields["classes"])
            check_classes(classes)
            bank = np.frombuffer(base64.b64decode(fields["bank"]), "<f2").astype(np.float32)
            bank = bank.reshape(len(classes), *fields["bank_shape"][1:])
            tables = (np.array(fields[name], float).reshape(len(POOL_SIZES)) for name in ("sharpness", "radius"))
            return cls(spec, classes, Calibration(*tables, bank=bank))  # type: ignore[misc]
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise SscsrError(f"its metadata is damaged ({error!r})") from error
