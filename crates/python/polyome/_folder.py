"""A folder of results, held in memory: nothing stays on disk, and a later change to the folder changes nothing here."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ._errors import InputError
from ._settings import flattened
from ._types import Settings

SUMMARY, SETTINGS, RECORD = "summary.json", "settings.toml", ".polyome/written.json"


@dataclass(repr=False)
class Folder:
    # By their paths within it.
    files: dict[str, bytes]
    # Where it was, which paths in its settings are relative to.
    origin: Path

    @classmethod
    def read(cls, path: Path) -> Self:
        if not (path / SUMMARY).is_file():
            raise InputError(f"{path} is not a folder of finished results: it has no {SUMMARY}")
        return cls({name: (path / name).read_bytes() for name in _names(path)}, path)

    def write(self, path: Path, starting: tuple[str, ...] = ("",)) -> None:
        """Only the files whose names start so."""
        for name, content in self.files.items():
            if name.startswith(starting):
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)

    def json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.files[name]))

    def settings(self) -> Settings:
        return flattened(tomllib.loads(self.files.get(SETTINGS, b"").decode()))


def _names(path: Path) -> list[str]:
    """The results, without the user's own files."""
    if not (path / RECORD).is_file():
        # Format 1 kept no record.
        patterns = (SUMMARY, SETTINGS, "report.html", "*.tsv", "model/*", "networks/*", "imputed/*", "matrices/*")
        return [str(file.relative_to(path)) for pattern in patterns for file in path.glob(pattern) if file.is_file()]
    try:
        commands = json.loads((path / RECORD).read_bytes())["commands"].values()
        names = [name for written in commands if SUMMARY in written["files"] for name in written["files"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path / RECORD} is damaged, or from a later Polyome") from None
    # A folder may come from anyone, and its names must not lead out of it.
    inside = [name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts]
    return [name for name in {RECORD, SUMMARY, *inside} if (path / name).is_file()]
