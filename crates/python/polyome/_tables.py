"""Reads a table of results."""

import csv
import io
from collections.abc import Collection
from typing import Any

import pandas as pd

from ._labels import Labels, unescaped

PANDAS_VERSION = [int(part) for part in pd.__version__.split(".")[:2]]
# Later versions always read floats exactly, and warn of the option.
EXACT_FLOATS = {"float_precision": "round_trip"} if PANDAS_VERSION < [3, 1] else {}


def read_table(content: bytes, labels: Labels, texts: Collection[str]) -> pd.DataFrame:
    """The columns in `texts` stay text whatever they look like. A first column of samples becomes the index."""
    names = _header(content)
    text_places = [names.index(name) for name in texts if name in names]
    return _named(_cells(content, names, text_places), names, labels)


def read_predictions(content: bytes, labels: Labels) -> pd.DataFrame:
    """A class is known by the probabilities that follow it, under `TARGET:CLASS`."""
    names = _header(content)
    class_places = [place for place, name in enumerate(names[:-1]) if names[place + 1].startswith(f"{name}:")]
    table = _cells(content, names, class_places + ([len(names) - 1] if names[-1] == "missing_views" else []))
    for place in class_places:
        is_class = all(f"{names[place]}:{cell}" in names for cell in table[place].unique())
        table[place] = labels.original_classes(names[place], table[place]) if is_class else table[place].map(float)
    return _named(table, names, labels)


def read_edges(content: bytes, labels: Labels) -> pd.DataFrame:
    table = read_table(content, labels, ("source", "target"))
    return table.assign(**{end: labels.original_ids(table[end]) for end in ("source", "target")})


def _header(content: bytes) -> list[str]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return [unescaped(name) for name in next(csv.reader(lines, delimiter="\t"))]


def _cells(content: bytes, names: list[str], text_places: list[int]) -> pd.DataFrame:
    """The columns go by their places, since a feature or target may have the name of another column."""
    texts = dict.fromkeys(text_places, unescaped) | ({0: str} if names[0] == "sample" else {})
    options: dict[str, Any] = {
        "converters": texts,
        "keep_default_na": False,
        "na_values": {place: ["NA"] for place in range(len(names)) if place not in texts},
        "low_memory": False,
        **EXACT_FLOATS,
    }
    table: pd.DataFrame = pd.read_csv(io.BytesIO(content), sep="\t", header=0, names=range(len(names)), **options)
    return table


def _named(table: pd.DataFrame, names: list[str], labels: Labels) -> pd.DataFrame:
    if names[0] == "sample":
        ids = labels.original_ids(table[0])
        are_tuples = all(isinstance(label, tuple) for label in ids)
        table.index = (
            pd.MultiIndex.from_tuples(ids) if are_tuples else pd.Index(ids, name="sample", tupleize_cols=False)
        )
        del table[0]
    table.columns = pd.Index([names[int(place)] for place in table.columns])
    return table
