import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def air(tmp_path_factory):
    """Gives the environment in which the real drivers find stand-in radios. Its keywords are those of air.h."""
    folder = tmp_path_factory.mktemp("stand_ins")
    libraries = {source: folder / f"{source.stem}.so" for source in Path(__file__).parent.glob("stand_ins/*.c")}
    for source, library in libraries.items():
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-pthread", source, "-o", library, "-lm"], check=True)

    def environment(**scene):
        preload = {"LD_PRELOAD": " ".join(map(str, libraries.values()))}
        return os.environ | preload | {f"AIR_{name.upper()}": str(value) for name, value in scene.items()}

    return environment
