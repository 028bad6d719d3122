"""Commands and flowgraphs that run until they are stopped."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading

from helpers import COMMAND, ROOT, json_lines, wait_for


class Process:
    """`output` and `messages` grow as it writes to stdout and stderr."""

    def __init__(self, popen):
        self.popen, self.output, self.messages = popen, "", ""
        self._readers = [
            threading.Thread(target=self._read, args=pair, daemon=True)
            for pair in (("output", popen.stdout), ("messages", popen.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def _read(self, name, pipe):
        for line in pipe:
            setattr(self, name, getattr(self, name) + line.decode())

    @property
    def records(self):
        return json_lines(self.output)

    def until(self, condition):
        try:
            wait_for(lambda: condition() or not self._readers[0].is_alive())
        finally:
            print(self.messages, self.output)  # pytest shows it on a failure
        assert condition()

    def says(self, text, times=1):
        self.until(lambda: self.messages.count(text) >= times)

    def gives(self, count):
        self.until(lambda: len(self.records) >= count)
        return self.records

    def wait(self):
        status = self.popen.wait(60)
        for reader in self._readers:
            reader.join()
        assert "Traceback" not in self.messages
        return status

    def stop(self):
        self.popen.send_signal(signal.SIGINT)
        return self.wait()


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as popen:
        process = Process(popen)
        try:
            yield process
        finally:
            popen.kill()
            process.wait()


def live(*arguments, **options):
    return started([*COMMAND, "live", "--json", "--publish", "tcp://127.0.0.1:*", *arguments], **options)


def compile_flowgraphs(folder, pattern="*"):
    """Returns a function from a flowgraph's name and arguments to its command."""
    environment = os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "gr-sscsr" / "grc"), "HOME": str(folder)}
    command = [sys.executable, shutil.which("grcc"), "-o", folder, *ROOT.glob(f"flowgraphs/{pattern}.grc")]
    subprocess.run(command, env=environment, check=True, timeout=200)
    return lambda name, *arguments: [sys.executable, "-u", folder / f"{name}.py", *arguments]
