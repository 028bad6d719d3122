"""Run by `cmake --install`, on GNU Radio's Python, with the prefix as its argument."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def site_folder(prefix: Path) -> Path:
    """Where this Python looks under the prefix; failing that, where GNU Radio's own modules would go."""
    searched = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    usual = prefix / "lib" / f"python{sysconfig.get_python_version()}" / "site-packages"
    return next((folder for folder in searched if folder.parents[2] == prefix), usual)


def install(prefix: Path, staging: Path) -> None:
    """A scratch venv sees what the system has, so it ends up holding only what is missing."""
    site, scripts = (staging / folder.relative_to(folder.anchor) for folder in (site_folder(prefix), prefix / "bin"))
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, system_site_packages=True, with_pip=True, symlinks=True)
        pip = [f"{scratch}/bin/python", "-m", "pip", "-q", "--disable-pip-version-check"]
        wanted = [str(ROOT), f"numpy=={np.__version__[0]}.*,>=1.25", "-c", str(ROOT / "constraints.txt")]
        print(f"-- Installing with pip: gr-sscsr and what it needs, in {site}", flush=True)
        subprocess.run([*pip, "install", *wanted], check=True)
        (packages,) = Path(scratch).glob("lib/python*.*/site-packages")
        tools = ("pip", "pip-*", "setuptools", "setuptools-*", "pkg_resources", "*distutils*")
        unwanted = {path.name for pattern in tools for path in packages.glob(pattern)}
        shutil.copytree(
            packages, site, dirs_exist_ok=True, ignore=lambda at, _: unwanted if Path(at) == packages else ()
        )
    scripts.mkdir(parents=True, exist_ok=True)
    (scripts / "sscsr").write_text(
        f"#!{sys.executable}\nimport sys\n\nsys.path.insert(0, {str(site_folder(prefix))!r})\n"
        "from sscsr.cli import main\n\nsys.exit(main())\n"
    )
    (scripts / "sscsr").chmod(0o755)
    if str(site_folder(prefix)) not in sys.path:
        print(f"-- For flowgraphs, add {site_folder(prefix)} to PYTHONPATH")


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute(), Path(os.environ.get("DESTDIR") or "/"))
