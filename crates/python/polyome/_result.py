"""What all results have in common."""

import html
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath
from typing import Any, ClassVar

import pandas as pd

from ._call import Call
from ._errors import InputError, warn
from ._folder import SUMMARY, Folder
from ._labels import Labels, as_texts
from ._tables import read_table
from ._types import Annotated, AnyPath, Settings
from ._workspace import HERE, Workspace

REPORT = "report.html"


class Result:
    """A command's results. They are in memory until `save` writes them."""

    def __init__(self, folder: Folder, labels: Labels | None = None) -> None:
        self._folder, self._labels = folder, labels or Labels()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        return self._folder.json(SUMMARY)

    @property
    def warnings(self) -> list[str]:
        """Every warning of the run."""
        return [text.replace(HERE, "") for text in self.summary.get("warnings", [])]

    @property
    def settings(self) -> Settings:
        """Every resolved setting by its dotted key, except those that were data in memory."""
        return {key: value for key, value in self._folder.settings().items() if HERE not in str(value)}

    def save(self, out: AnyPath, *, force: bool = False) -> None:
        """Writes the folder that the command would. Only `force` replaces earlier results."""
        with Workspace() as workspace:
            Call("save", {}, source=self._folder).run_in(workspace, {"out": out, "force": force, "quiet": True})

    def _table(self, name: str, *texts: str) -> pd.DataFrame:
        return read_table(self._content(name), self._labels, texts)

    def _tables_in(self, subfolder: str, views: Iterable[str]) -> dict[str, bytes]:
        """By their files' names, in which a view's number stands for a name that a file cannot have."""
        names = sorted(views)
        return {
            re.sub(r"view\.(\d+)", lambda number: names[int(number[1])], PurePath(path).stem): content
            for path, content in sorted(self._folder.files.items())
            if path.startswith(f"{subfolder}/")
        }

    def _content(self, name: str) -> bytes:
        if f"{name}.tsv" not in self._folder.files:
            raise AttributeError(f"these results have no table of {name}. They have {self._table_names()}")
        return self._folder.files[f"{name}.tsv"]

    def _table_names(self) -> str:
        tables = (name.split("/")[0].removesuffix(".tsv") for name in self._folder.files if name.endswith(".tsv"))
        return ", ".join(sorted(set(tables)))

    def __repr__(self) -> str:
        return f"<polyome.{type(self).__name__} with {self._table_names()}>"

    def _repr_html_(self) -> str | None:
        if REPORT not in self._folder.files:
            return None
        page = html.escape(self._folder.files[REPORT].decode())
        style = "width: 100%; height: 700px; border: 0; background: white"
        return (
            f'<iframe title="Report" sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'
        )


class Embedded(Result):
    """Results that give each sample coordinates."""

    _coordinates: ClassVar[str]

    def to_obsm(self, data: Annotated, key: str = "X_polyome") -> None:
        """Writes the embeddings or scores into an AnnData or MuData, by id. A sample that has none gets NaN."""
        table = getattr(self, self._coordinates).drop(columns="group", errors="ignore")
        table.index, wanted = pd.Index(as_texts(table.index)), pd.Index(as_texts(data.obs.index))
        absent = wanted[~wanted.isin(table.index)]
        if len(absent) == len(wanted):
            raise InputError(f"no id is in both: obs has {list(wanted[:3])}, and the results {list(table.index[:3])}")
        if len(absent):
            warn(f"{len(absent)} samples are not in the results, and get NaN in obsm: {list(absent[:3])}")
        data.obsm[key] = table.reindex(wanted).to_numpy(copy=True)
