"""Turns the settings that stand for files into paths, whether they hold paths or data."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd

from . import _text, _views
from ._array import Array
from ._console import Console
from ._errors import InputError
from ._labels import Labels, as_text
from ._settings import names_file, view_key
from ._types import Settings, is_path
from ._workspace import Workspace

# In cells.
SLOW_AS_TEXT = 1_000_000


@dataclass
class Handover:
    workspace: Workspace
    console: Console
    labels: Labels
    # Whether the program reads each view only once, and so may use it in place.
    is_scratch: bool

    def with_paths(self, settings: Settings) -> Settings:
        paths = {key: self._path(key, settings) for key in settings if names_file(key) and settings[key] is not None}
        return settings | paths

    def pairs(self, name: str, table: Any) -> str:
        return self._file(name, table, lambda file: _text.write_pairs(_as_frame(table), file))

    def _path(self, key: str, settings: Settings) -> str | list[str]:
        value = settings[key]
        if key == "clinical":
            names = [key] if len(value) == 1 else [f"{key} {number + 1}" for number in range(len(value))]
            return [self._clinical(name, table) for name, table in zip(names, value, strict=True)]
        view, field = view_key(key)
        if field != "file":
            return self.pairs(f"view {view}'s {field}", value)
        return self._file(f"view {view}", value, lambda file: self._write_view(view, settings, file))

    def _clinical(self, name: str, table: Any) -> str:
        return self._file(name, table, lambda file: _text.write_with_ids(_as_frame(table), file, "index"))

    def _file(self, name: str, value: object, write: Callable[[IO[bytes]], None]) -> str:
        if is_path(value):
            return absolute(value)
        file, path = self.workspace.new_input(name)
        try:
            write(file)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        file.flush()
        return path

    def _write_view(self, name: str, settings: Settings, file: IO[bytes]) -> None:
        view = settings[f"views.{name}.file"]
        if not isinstance(view, pd.DataFrame):
            array = view if isinstance(view, Array) else _views.from_matrix(view, settings.get(f"views.{name}.layer"))
            self.labels.add_ids(array.rows)
            return array.write(file, self.is_scratch)
        numbers = _views.from_frame(view, settings.get(f"views.{name}.id_column"))
        if numbers is None:
            if view.size > SLOW_AS_TEXT:
                self.console.say(f"view {name}: this is much faster with the ids as the index, and only numbers beside")
            ids = (view.iloc[:, place] for place in _views.whole_number_ids(view))
            self.labels.add_ids(*ids, view.index, view.columns)
            return _text.write_with_ids(view, file)
        skipped = view.columns.difference(numbers.columns, sort=False).drop([numbers.rows.name], errors="ignore")
        if len(skipped):
            self.console.say(f"view {name}: skipped the columns of text {', '.join(map(as_text, skipped))}")
        # The samples may be on either axis.
        self.labels.add_ids(numbers.rows, numbers.columns)
        numbers.write(file, self.is_scratch)


def absolute(path: "str | os.PathLike[str]") -> str:
    """An empty path stays so. It is not normalised, which would misread `..` after a link."""
    return os.fspath(path) and str(Path(path).expanduser().absolute())


def _as_frame(table: object) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(f"it is a {type(table).__name__}. Give a pandas DataFrame or a path")
    return pd.DataFrame(table)
