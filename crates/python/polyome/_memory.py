"""Each view is copied, and running out of memory would end the user's whole interpreter."""

import re
from contextlib import suppress
from pathlib import Path

from ._errors import InputError

ROOT = Path("/")
# By the controller's name, for both versions of control groups.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def require_memory(needed: int) -> None:
    used = sum(_sizes("proc/self/status", "RssAnon"))
    free = min([*_sizes("proc/meminfo", "MemAvailable"), *(limit - used for limit in _limits())], default=needed)
    if needed > free:
        raise InputError(f"it needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. Select features")


def _sizes(file: str, field: str) -> list[int]:
    return [1024 * int(size) for size in re.findall(rf"{field}:\s+(\d+)", _text(file))]


def _limits() -> list[int]:
    """Those that Slurm, JupyterHub or a container sets, on this process's group or one above it."""
    texts = [
        _text(Path("sys/fs/cgroup", controller, folder, LIMIT_FILES[controller]))
        for controller, group in re.findall(r"^\d+:(memory|):/(.*)", _text("proc/self/cgroup"), re.MULTILINE)
        for folder in (Path(group), *Path(group).parents)
    ]
    return [int(text) for text in texts if text.strip().isdigit()]


def _text(file: str | Path) -> str:
    with suppress(OSError):
        return (ROOT / file).read_text()
    return ""
