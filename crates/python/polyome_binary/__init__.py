"""The bundled `polyome` program. It is apart from the package, so that the command starts without importing pandas."""

import os
import sys
from pathlib import Path
from typing import NoReturn

LIBTORCH_VERSION = "2.11.0"


def path() -> Path:
    binary = Path(os.environ.get("POLYOME_BINARY") or Path(__file__).parent / "bundle/bin/polyome").absolute()
    if not binary.is_file():
        raise FileNotFoundError(f"{binary} is missing. Install Polyome again, or name its program in POLYOME_BINARY")
    return binary


def environment() -> dict[str, str]:
    """This process's, without the folders from which the program would load a libtorch that it cannot use."""
    variables = dict(os.environ)
    # It may name this package's own `polyome` script, which would then start itself for ever.
    variables.pop("POLYOME_BINARY", None)
    folders = variables.pop("LD_LIBRARY_PATH", "").split(":")
    usable = [os.path.abspath(folder) for folder in folders if folder and not _has_other_libtorch(Path(folder))]
    return variables | ({"LD_LIBRARY_PATH": ":".join(usable)} if usable else {})


def _has_other_libtorch(folder: Path) -> bool:
    if not any(os.path.exists(folder / library) for library in ("libtorch_cpu.so", "libc10.so")):
        return False
    header = folder / "../include/torch/headeronly/version.h"
    return not (os.path.exists(header) and f'"{LIBTORCH_VERSION}"' in header.read_text())


def main() -> NoReturn:
    os.execve(path(), ["polyome", *sys.argv[1:]], environment())
