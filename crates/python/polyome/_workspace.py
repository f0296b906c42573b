"""The private folder that the program runs in. Data is not in it, but in nameless files in memory that it links to."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

# The folder as the program sees it. This is the same in every call, so the paths that a run records serve again.
HERE = "/proc/self/cwd/"


class Workspace(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="polyome-")))
        self.files: list[IO[bytes]] = []

    def nameless_file(self) -> IO[bytes]:
        file = self.enter_context(open(os.memfd_create("polyome"), "w+b"))
        os.fchmod(file.fileno(), 0o600)
        return file

    def new_input(self, name: str) -> tuple[IO[bytes], str]:
        """A file, and its path for the program. Messages will call it by `name`."""
        file, name = self.nameless_file(), name.replace("%", "%25").replace("/", "%2F")
        self.files.append(file)
        # The program inherits the descriptor under its number, and so do its workers.
        (self.folder / name).symlink_to(f"/proc/self/fd/{file.fileno()}")
        return file, HERE + name
