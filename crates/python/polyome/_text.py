"""Writes a DataFrame as a table of text."""

from typing import IO

import numpy as np
import pandas as pd

from ._errors import InputError
from ._labels import as_text, as_texts
from ._views import has_row_numbers


def write_with_ids(frame: pd.DataFrame, file: IO[bytes], default_title: str = "") -> None:
    """The index is the first column, and each named level of a MultiIndex is another, since any may be the key."""
    names = as_texts(frame.columns)
    # With QIIME's #SampleID, the header would be taken for a comment.
    title = default_title if frame.index.name is None else as_text(frame.index.name).lstrip("#")
    table = frame.copy(deep=False)
    table.columns = pd.Index(names)
    if isinstance(frame.index, pd.MultiIndex):
        for level, name in enumerate(frame.index.names):
            if name is not None and as_text(name) not in names:
                table[as_text(name)] = as_texts(frame.index.get_level_values(level))
    for place, kind in enumerate(frame.dtypes):
        if kind.kind == "m":
            table.isetitem(place, frame.iloc[:, place].to_numpy() / np.timedelta64(1, "D"))
    table.index = pd.Index(as_texts(frame.index), name="" if title.lower() in map(str.lower, names) else title)
    table.to_csv(file, sep="\t")


def write_pairs(frame: pd.DataFrame, file: IO[bytes]) -> None:
    """Edges, aliases or the like. The index is a part of them unless it only numbers the rows."""
    if len(frame) > 3 and frame.index.equals(frame.columns):
        raise InputError("it is a square matrix. Give a row for each pair, as matrix.stack() does")
    table = frame if has_row_numbers(frame) else frame.reset_index(allow_duplicates=True)
    # A header of numbers would be read as an edge.
    header = [name if isinstance(name, str) else f"column {name}" for name in table.columns]
    table.to_csv(file, sep="\t", index=False, header=header)
