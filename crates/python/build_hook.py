"""Puts the program and its libtorch into the wheel.

POLYOME_FLAVOUR is `cpu` or `cuda`. POLYOME_BINARY names a program that is already built.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):  # type: ignore[type-arg]  # Their number differs between versions.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # It is removed when the build ends, however that comes.
        self.scratch = tempfile.TemporaryDirectory(prefix="polyome-wheel-")
        if version == "editable":
            return
        flavour, binary = os.environ.get("POLYOME_FLAVOUR") or "cpu", os.environ.get("POLYOME_BINARY", "")
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            sys.exit("Polyome runs only on Linux on x86-64")
        if flavour not in ("cpu", "cuda"):
            sys.exit(f"POLYOME_FLAVOUR is {flavour}, and must be cpu or cuda")
        if not binary and not shutil.which("cargo"):
            sys.exit("Building Polyome needs Rust and a C++ compiler. Install them, or install a wheel of Polyome")
        bundle = Path(self.scratch.name, "bundle")
        subprocess.run(["bash", Path(self.root, "deploy/archive"), flavour, bundle, binary], check=True, env=_plain())
        build_data["force_include"][str(bundle)] = "polyome_binary/bundle"
        build_data.update(tag="py3-none-linux_x86_64", pure_python=False)


def _plain() -> dict[str, str]:
    """Build isolation hides pip, which fetches libtorch, and a library path could get another libtorch bundled."""
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    # The other folders stay, since a cluster's compiler may need them.
    folders = variables.get("LD_LIBRARY_PATH", "").split(":")
    return variables | {"LD_LIBRARY_PATH": ":".join(f for f in folders if not os.path.exists(f"{f}/libtorch_cpu.so"))}
