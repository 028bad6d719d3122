"""The doctor's checks of radios: their drivers, their permissions, and what else may be holding them."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

USB_DRIVERS = {
    "0bda:2832": "rtlsdr",
    "0bda:2838": "rtlsdr",
    "1d50:6089": "hackrf",
    "1d50:604b": "hackrf",
    "1d50:cc15": "hackrf",
    "1d50:60a1": "airspy",
    "1d50:6108": "lime",
    "1d50:6066": "bladerf",
    "2cf0:5246": "bladerf",
    "2cf0:5250": "bladerf",
}
"""SoapySDR's driver, by USB vendor and product."""
DVB_MODULE = "dvb_usb_rtl28xxu"
PERMISSION_FIX = (
    "sudo usermod -aG plugdev $USER, log in again, and plug the radio in again so that its udev rules apply"
)
DVB_FIX = f"echo blacklist {DVB_MODULE} | sudo tee /etc/modprobe.d/rtl-sdr-dvb.conf && sudo modprobe -r {DVB_MODULE}"
BUSY_FIX = "stop any other program that is using it, or plug it in again"
# What librtlsdr, SoapyRTLSDR and libusb write when they cannot open a radio.
PERMISSION_MESSAGES = ("usb_open error -3", "fix the device permissions", "usb_strings", "Access denied")
DVB_MESSAGES = ("Kernel driver is active", "Detaching kernel driver failed")


class Check(NamedTuple):
    finding: str
    fix: str | None = None
    optional: bool = False
    """The fix is needed only by those who want what is missing."""


class UsbRadio(NamedTuple):
    name: str
    driver: str
    node: Path
    held_by_dvb: bool


def usb_radios(root: Path = Path("/")) -> list[UsbRadio]:
    """The radios that Linux sees, whether or not a driver can open them."""
    radios = []
    for folder in sorted(path.parent for path in root.glob("sys/bus/usb/devices/*/idVendor")):
        vendor, product, bus, number = (
            (folder / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum")
        )
        kernel_drivers = {link.resolve().name for link in folder.glob("*:*/driver")}
        if driver := USB_DRIVERS.get(f"{vendor}:{product}", "rtlsdr" * (DVB_MODULE in kernel_drivers)):
            node = root / f"dev/bus/usb/{int(bus):03}/{int(number):03}"
            radios.append(
                UsbRadio(f"the {driver} radio at USB {folder.name}", driver, node, DVB_MODULE in kernel_drivers)
            )
    return radios


def print_survey() -> None:
    """Prints, as JSON, what SoapySDR sees. Each radio is opened, and what the drivers say goes to stderr."""
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)
        from gnuradio import soapy  # type: ignore[attr-defined]
        from gnuradio.sscsr import drivers

        radios = drivers.find_radios()
        for radio in radios:
            radio["device"] = ",".join(
                f"{key}={radio[key]}" for key in ("driver", "remote", "serial") if radio.get(key)
            )
            try:
                soapy.source(radio["device"], "fc32", 1, "", "", [""], [""])
            except (RuntimeError, ValueError) as error:
                radio["error"] = str(error)
        names, failures = drivers.load_drivers()
        missing = {name: drivers.how_to_install([name]) for name in set(USB_DRIVERS.values()) - set(names)}
        wanted = [name for name in drivers.COMMON_DRIVERS if name in missing]
        json.dump(
            {"drivers": names, "failures": failures, "radios": radios, "missing": missing, "wanted": wanted}, results
        )


def check_radios(survey: dict[str, Any], messages: str, plugged_in: list[UsbRadio]) -> Iterator[Check]:
    """`survey` and `messages` are the stdout and stderr of `print_survey`."""
    yield Check(f"SoapySDR drivers: {', '.join(survey['drivers']) or 'none'}")
    for failure in survey["failures"]:
        yield Check(f"a SoapySDR module does not load: {failure}", "reinstall that module and its radio's library")
    needed = {radio.driver for radio in plugged_in}
    for driver in sorted({*survey["wanted"], *needed} & survey["missing"].keys()):
        finding = f"the SoapySDR module for driver={driver} is missing"
        plugged = driver in needed
        yield Check(finding + ", and such a radio is plugged in" * plugged, survey["missing"][driver], not plugged)

    faults = list(_access_faults(survey["radios"], messages, plugged_in))
    for radio in survey["radios"]:
        if "error" in radio:
            fix = "see the next fault" if faults else BUSY_FIX
            yield Check(f"the radio {radio['device']} does not open: {radio['error']}", fix)
        else:
            yield Check(f"radio {radio['device']} ({radio.get('label', 'no name')})")
    yield from faults
    if not (survey["radios"] or faults):
        yield Check("SoapySDR finds no radio")


def _access_faults(radios: list[dict[str, str]], messages: str, plugged_in: list[UsbRadio]) -> Iterator[Check]:
    forbidden = [radio for radio in plugged_in if not os.access(radio.node, os.R_OK | os.W_OK)]
    for radio in forbidden:
        yield Check(f"you have no permission to use {radio.name} ({radio.node})", PERMISSION_FIX)
    if not forbidden and any(text in messages for text in PERMISSION_MESSAGES):
        yield Check("you have no permission to use a radio's USB device", PERMISSION_FIX)
    # Some builds of librtlsdr take the dongle from the kernel by themselves.
    working = sum(radio["driver"] == "rtlsdr" and "error" not in radio for radio in radios)
    dongles = [radio for radio in plugged_in if radio.driver == "rtlsdr"]
    held = working < len(dongles) and any(dongle.held_by_dvb for dongle in dongles)
    if held or any(text in messages for text in DVB_MESSAGES):
        yield Check(f"the kernel's DVB driver, {DVB_MODULE}, holds an RTL-SDR", DVB_FIX)
