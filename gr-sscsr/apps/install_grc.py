import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import resources
from pathlib import Path

from sscsr.errors import SscsrError
from sscsr.io.files import atomic_write

log = logging.getLogger(__name__)

# Asked of GNU Radio itself, because the user's folder moved in 3.10.11.
WHERE = """
import inspect, json, site
from gnuradio import gr
from gnuradio.grc.core.Config import Config
known = {"version": gr.version(), "prefs": gr.prefs(), "install_prefix": gr.prefix()}
config = Config(**{name: known[name] for name in inspect.signature(Config).parameters if name in known})
print(json.dumps([config.hier_block_lib_dir, config.block_paths, site.getusersitepackages()]))
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="undo it")


def companion_python() -> Path:
    """Companion runs flowgraphs with the interpreter that this environment was made from."""
    return Path(getattr(sys, "_base_executable", sys.executable))


def companion_folders() -> tuple[Path, list[str], Path]:
    """The user's folder of blocks, every folder searched for blocks, and the user's site-packages."""
    answer = subprocess.run([companion_python(), "-c", WHERE], capture_output=True, text=True, cwd=os.sep)
    if answer.returncode:
        raise SscsrError(f"{companion_python()} has no GNU Radio Companion; `sscsr doctor` says what to do")
    blocks, searched, site = json.loads(answer.stdout.splitlines()[-1])
    return Path(blocks), searched, Path(site)


def run(options: argparse.Namespace) -> None:
    blocks, _, site = companion_folders()
    definitions, link = blocks / "gr-sscsr", site / "gr-sscsr.pth"
    if options.remove:
        shutil.rmtree(definitions, ignore_errors=True)
        link.unlink(missing_ok=True)
        log.info("removed %s and %s", definitions, link)
        return
    definitions.mkdir(parents=True, exist_ok=True)
    for definition in resources.files("sscsr.grc").iterdir():
        if definition.name.endswith(".yml"):
            (definitions / definition.name).write_bytes(definition.read_bytes())
    log.info("the block definitions are in %s", definitions)
    if sys.prefix != sys.base_prefix:
        # Appended after the system's packages, so that no other program's NumPy changes.
        site.mkdir(parents=True, exist_ok=True)
        with atomic_write(link) as file:
            packages = ascii(sysconfig.get_path("purelib"))
            file.write(f"import site, sys; sys.prefix == sys.base_prefix and site.addsitedir({packages})\n".encode())
        log.info("%s lets %s import them", link, companion_python())
    log.info("restart Companion; the blocks are under SSCSR")
