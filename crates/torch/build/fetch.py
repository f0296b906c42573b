"""Unpacks libtorch from the official wheels, checked by hash: fetch.py cpu|cuda DESTINATION."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

CPU_LIBRARIES = {"libtorch_cpu.so", "libc10.so", "libgomp.so.1", "libcudart.so.13", "libcupti.so.13"}
# Fixed tags select the same wheels whatever the local Python is.
TAGS = ["--python-version=3.12"] + [
    f"--platform=manylinux{glibc}_x86_64" for glibc in ("_2_28", "_2_27", "_2_25", "_2_18", "2014")
]


def is_needed(member: str, flavour: str) -> bool:
    name = PurePosixPath(member).name
    if member.startswith("torch/include/") or name in CPU_LIBRARIES:
        return True
    return flavour == "cuda" and "/lib/" in member and ".so" in name and name != "libtorch_python.so"


def fetch(flavour: str, destination: Path) -> None:
    lists = [f"--requirement={Path(__file__).with_name(f'wheels-{part}.txt')}" for part in {"cpu", flavour}]
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        options = ["--quiet", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--require-hashes"]
        pip = [sys.executable, "-m", "pip", "download", *options, *TAGS, *lists, f"--dest={scratch}"]
        if subprocess.call(pip) != 0:
            sys.exit("pip could not download libtorch")
        unpacked = Path(scratch, "unpacked")
        for wheel in Path(scratch).glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(unpacked, [name for name in archive.namelist() if is_needed(name, flavour)])
        unpacked.rename(destination)


if __name__ == "__main__":
    fetch(sys.argv[1], Path(sys.argv[2]))
