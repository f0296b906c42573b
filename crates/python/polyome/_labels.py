"""The program knows ids and classes only as text. This leads there from the user's labels, and back."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like


def as_text(label: object) -> str:
    if isinstance(label, tuple):
        return "|".join(map(as_text, label))
    # The program trims the cells of tables, which ids must match.
    return (label.decode() if isinstance(label, bytes) else str(label)).strip()


def as_texts(labels: "pd.Index[Any]") -> list[str]:
    """A missing label is empty."""
    flat = pd.Series(list(labels), dtype=object)
    return ["" if is_missing else as_text(label) for label, is_missing in zip(flat, flat.isna(), strict=True)]


def as_list(names: Any) -> list[str]:
    """Of one name, several or None."""
    return [as_text(name) for name in (names if is_list_like(names) else [names]) if name is not None]


def unescaped(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=[-=+@])", "", cell)


def _as_class(label: object) -> str:
    """The program writes 1.0 as 1, and an accent as one character."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", as_text(label)))


@dataclass
class Labels:
    ids: dict[str, Hashable] = field(default_factory=dict)
    # By the column's name in lower case, since the program takes it in any.
    classes: dict[str, dict[str, Hashable]] = field(default_factory=dict)

    def add_ids(self, *axes: Iterable[Hashable]) -> None:
        """Of two labels with one text, the first stays."""
        for axis in axes:
            self.ids = {as_text(label): label for label in axis} | self.ids

    def add_classes(self, name: str, column: "pd.Series[Any]") -> None:
        known = self.classes.setdefault(name.lower(), {})
        known.update({_as_class(label): label for label in column.dropna().drop_duplicates()})

    def original_ids(self, cells: Iterable[str]) -> list[Any]:
        return [self.ids.get(cell, self.ids.get(unescaped(cell), unescaped(cell))) for cell in cells]

    def original_classes(self, name: str, cells: Iterable[str]) -> list[Any]:
        known = self.classes.get(name.lower(), {})
        return [known.get(cell, cell) for cell in cells]
