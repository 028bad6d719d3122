"""Which SoapySDR drivers and radios GNU Radio can see, and which package holds a driver."""

import ctypes
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

COMMON_DRIVERS = ("rtlsdr", "hackrf")
PACKAGED_DRIVERS = {
    **{name: name for name in (*COMMON_DRIVERS, "airspy", "audio", "bladerf", "plutosdr", "redpitaya", "remote")},
    **{name: name for name in ("rfspace", "uhd", "xtrx")},
    "lime": "lms7",
    "miri": "mirisdr",
}
"""Debian and conda-forge both call the package soapysdr-module- and this."""


class _Kwargs(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("keys", ctypes.POINTER(ctypes.c_char_p)),
        ("values", ctypes.POINTER(ctypes.c_char_p)),
    )

    def as_dict(self) -> dict[str, str]:
        return {self.keys[i].decode(): self.values[i].decode(errors="replace") for i in range(self.size)}


def _call(function: str, result: Any, *arguments: Any) -> Any:
    """gr-soapy has no way to list anything, so this asks the SoapySDR library that it is linked to."""
    from gnuradio.soapy import soapy_python

    call = getattr(ctypes.CDLL(soapy_python.__file__), function)
    call.restype = result
    return call(*arguments)


def load_drivers() -> tuple[list[str], list[str]]:
    """The drivers' names, and the reason for each module that does not load."""
    count = ctypes.c_size_t()
    paths = _call("SoapySDR_listModules", ctypes.POINTER(ctypes.c_char_p), ctypes.byref(count))
    names, failures = [], []
    for path in paths[: count.value]:
        failure = _call("SoapySDR_loadModule", ctypes.c_char_p, path).decode(errors="replace")
        registered = _call("SoapySDR_getLoaderResult", _Kwargs, path).as_dict()
        names += [name for name, error in registered.items() if not error]
        failures += [f"{path.decode()}: {error}" for error in registered.values() or [failure] if error]
    return sorted(names), failures


def find_radios() -> list[dict[str, str]]:
    count = ctypes.c_size_t()
    found = _call("SoapySDRDevice_enumerateStrArgs", ctypes.POINTER(_Kwargs), b"", ctypes.byref(count))
    return [radio.as_dict() for radio in found[: count.value]]


def device_arguments(device: str) -> dict[str, str]:
    """Of a SoapySDR device string, such as driver=rtlsdr,serial=1."""
    return {key.strip(): value.strip() for key, _, value in (part.partition("=") for part in device.split(","))}


def missing_drivers(devices: Iterable[str]) -> list[str]:
    """Those that the device strings name. A string that names none stands for the common drivers."""
    named = [device_arguments(device).get("driver") for device in devices]
    wanted = {name for driver in named for name in ([driver] if driver else COMMON_DRIVERS)}
    return sorted(wanted - set(load_drivers()[0]))


def packages(drivers: Iterable[str]) -> list[str]:
    return [f"soapysdr-module-{PACKAGED_DRIVERS[driver]}" for driver in drivers if driver in PACKAGED_DRIVERS]


def how_to_install(drivers: Iterable[str]) -> str:
    if not (names := " ".join(packages(drivers))):
        return "check the driver's name, or install its SoapySDR module"
    if Path(sys.base_prefix, "conda-meta").exists():
        return f"conda install -p {sys.base_prefix} -c conda-forge {names}"
    return f"sudo apt-get install {names}"
