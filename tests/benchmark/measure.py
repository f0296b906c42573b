"""Runs a command and measures it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int
    # Memory that is not a file's pages, which the kernel can drop. Sampled every 10 ms.
    anonymous_bytes: int


def run(*command: object, most_seconds: float = float("inf")) -> Measured:
    """A command that takes `most_seconds` is ended, and counts as having taken that long."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started, anonymous = time.perf_counter(), 0
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=log)
        try:
            while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
                found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                anonymous = max(anonymous, int(found[1]) * 1024 if found else 0)
                if time.perf_counter() - started > most_seconds:
                    process.kill()
                    return Measured("", most_seconds, 0, anonymous)
                time.sleep(0.01)
        except BaseException:
            process.kill()
            raise
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(ended[1])
        output.seek(0)
        log.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{log.read()}")
        return Measured(output.read(), seconds, ended[2].ru_maxrss * 1024, anonymous)


def verdict(met: bool) -> str:
    return "met" if met else "missed"
