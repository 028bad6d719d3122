"""A machine that has no driver yet, or whose radio cannot be opened."""

import json
import os
import subprocess
import sys

import pytest
from helpers import ROOT, sscsr

from sscsr.cli.doctor import RADIO_CHECK
from sscsr.cli.radio_checks import check_radios, usb_radios


def survey(environment):
    result = subprocess.run([sys.executable, "-c", RADIO_CHECK], env=environment, capture_output=True, text=True)
    return json.loads(result.stdout), result.stderr


def faults(checks):
    return "\n".join(f"{check.finding}: {check.fix}" for check in checks if check.fix and not check.optional)


def plug_in(root, vendor, product, kernel_driver=None, accessible=True):
    device = root / "sys/bus/usb/devices/1-4"
    (device / "1-4:1.0").mkdir(parents=True)
    for name, value in {"idVendor": vendor, "idProduct": product, "busnum": 1, "devnum": 7}.items():
        (device / name).write_text(f"{value}\n")
    if kernel_driver:
        (root / kernel_driver).mkdir()
        (device / "1-4:1.0/driver").symlink_to(root / kernel_driver)
    if accessible:  # permissions would not stop root, so a node that cannot be used is left out
        (root / "dev/bus/usb/001").mkdir(parents=True)
        (root / "dev/bus/usb/001/007").touch()
    return usb_radios(root)


@pytest.mark.parametrize("driver", ["rtlsdr", "hackrf"])
def test_run_installs_the_driver_on_first_use_and_only_then(air, tmp_path, driver):
    # SoapySDR looks under an empty root, and this apt-get puts the real module there.
    tools, modules = tmp_path / "bin", tmp_path / "modules"
    tools.mkdir(), modules.mkdir()
    real = "$(dpkg-query -L $(dpkg-query -Wf '${Depends}' $package | cut -d' ' -f1) | grep 'Support.so$')"
    (tools / "apt-get").write_text(
        f'#!/bin/bash\npackage=${{@: -1}}\n[[ $1 == update ]] || {{ ln -s "{real}" {modules}; }}\n'
    )
    (tools / "sudo").write_text('#!/bin/sh\nexec "$@"\n')
    for tool in tools.iterdir():
        tool.chmod(0o755)
    environment = air() | {"SOAPY_SDR_ROOT": str(tmp_path), "SOAPY_SDR_PLUGIN_PATH": str(modules)}
    environment["PATH"] = f"{tools}:{os.environ['PATH']}"
    command = [ROOT / "run", "live", f"driver={driver}", "--center-freq", "9G"]
    first, second = (subprocess.run(command, env=environment, capture_output=True, text=True).stderr for _ in "12")
    assert f"installing soapysdr-module-{driver} with apt-get" in first
    assert "installing" not in second
    assert all("cannot take a centre frequency of 9000 MHz" in messages for messages in (first, second))


def test_doctor_lists_drivers_and_radios(air):
    report = subprocess.run([sys.executable, "-m", "sscsr.cli", "doctor"], env=air(), capture_output=True, text=True)
    assert "hackrf, " in report.stdout.partition("ok     SoapySDR drivers:")[2].splitlines()[0]
    assert "ok     radio driver=rtlsdr,serial=00000042 (Stand-in RTL2832U" in report.stdout
    assert "ok     radio driver=hackrf,serial=4242" in report.stdout


def test_a_missing_module_is_named_and_is_a_fault_once_its_radio_is_plugged_in(air, tmp_path):
    environment = air() | {"SOAPY_SDR_ROOT": str(tmp_path)}
    seen = survey(environment)
    unplugged = list(check_radios(*seen, []))
    assert not faults(unplugged)
    assert "sudo apt-get install soapysdr-module-rtlsdr" in [check.fix for check in unplugged]
    assert "install soapysdr-module-hackrf" in faults(check_radios(*seen, plug_in(tmp_path, "1d50", "6089")))
    result = sscsr("live", "driver=rtlsdr", "--center-freq", "433M", env=environment, status=1)
    assert "install soapysdr-module-rtlsdr" in result.stderr


def test_a_module_that_does_not_load_is_a_fault(air, tmp_path):
    (tmp_path / "libbrokenSupport.so").write_text("not a library")
    seen = survey(air() | {"SOAPY_SDR_PLUGIN_PATH": str(tmp_path)})
    assert "libbrokenSupport.so" in faults(check_radios(*seen, []))


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("usb_open error -3", "no permission"),
        ("Kernel driver is active", "blacklist dvb_usb_rtl28xxu"),
        ("usb_claim_interface error -6", "stop any other program"),
    ],
)
def test_the_reason_that_a_radio_does_not_open_is_named(air, message, advice):
    assert advice in faults(check_radios(*survey(air(open_fault=message)), []))


def test_faults_that_no_driver_mentions_are_found_in_sysfs(air, tmp_path):
    working, blocked = survey(air()), survey(air(open_fault="failed"))
    held = plug_in(tmp_path / "a", "0bda", "2838", kernel_driver="dvb_usb_rtl28xxu")
    assert "blacklist dvb_usb_rtl28xxu" in faults(check_radios(*blocked, held))
    assert not faults(check_radios(*working, held))
    forbidden = plug_in(tmp_path / "b", "1d50", "6089", accessible=False)
    assert "no permission to use the hackrf radio at USB 1-4" in faults(check_radios(*working, forbidden))


def test_doctor_names_the_pip_of_its_own_python(tmp_path):
    for name in ("onnxruntime", "onnxruntime-gpu"):
        (folder := tmp_path / f"{name.replace('-', '_')}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    code = "from sscsr.cli import doctor; print(next(doctor._onnxruntime()).fix)"
    fix = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True
    )
    assert fix.count("pip ") == fix.count(f"{sys.executable} -m pip ") == 2
