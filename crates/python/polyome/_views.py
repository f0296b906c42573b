"""What a view in memory is handed over as: an array, or text where only the program's reader of tables can judge it."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ._array import Array
from ._errors import InputError
from ._labels import as_text
from ._types import is_annotated, modalities

NUMERIC_KINDS = "biuf"
# These two err towards a match, which costs only time.
MAY_NAME_IDS = re.compile(r"(id|barcode|accession|identifier|samples?|name|patient|subject)$|^unnamed", re.IGNORECASE)
MAY_BE_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*(e[-+]?\d+)?|true|false", re.IGNORECASE)


def from_matrix(view: Any, layer: str | None) -> Array:
    if modalities(view):
        raise InputError('it is a MuData. Give one modality, such as mdata["rna"], or the MuData in place of the dict')
    if is_annotated(view):
        values, rows, columns = _layer(view, layer or "X")
    elif len(getattr(view, "shape", ())) == 2:
        values, rows, columns = view, pd.RangeIndex(view.shape[0]), pd.RangeIndex(view.shape[1])
    else:
        raise InputError(f"it is a {type(view).__name__}. Give a DataFrame, an AnnData, a matrix or a path")
    kind = getattr(values, "dtype", None)
    if not isinstance(kind, np.dtype) or kind.kind not in NUMERIC_KINDS:
        raise InputError(f"it is a {type(values).__name__} that is no matrix of numbers. Give a pandas DataFrame")
    can_slice = getattr(values, "format", "csr") in ("csr", "csc")
    return Array(values if can_slice else values.tocsr(), rows, columns)


def _layer(adata: Any, name: str) -> tuple[Any, "pd.Index[Any]", "pd.Index[Any]"]:
    values = adata.X if name == "X" else adata.layers.get(name)
    if values is None:
        raise InputError(f"it has no layer {name}. Its layers are: {', '.join(adata.layers) or 'none'}")
    return values, adata.obs_names, adata.var_names


def from_frame(frame: pd.DataFrame, id_column: str | None) -> Array | None:
    """None if it must go as text: because it mixes text and numbers, or because its ids may be in a column."""
    kinds = frame.dtypes.tolist()
    others = [place for place, kind in enumerate(kinds) if kind.kind not in NUMERIC_KINDS]
    texts = []
    for place in others:
        if _is_text(frame.iloc[:, place]):
            texts.append(place)
        elif not _converts(frame.iloc[:, place]):
            return None
    rows = frame.index
    if id_column and id_column != rows.name:
        return None
    if has_row_numbers(frame) and (texts or whole_number_ids(frame)):
        # This is what read_csv makes of a table of ids and values.
        if texts != [0] or not isinstance(rows, pd.RangeIndex) or whole_number_ids(frame):
            return None
        rows = pd.Index(frame.iloc[:, 0])
        if not rows.is_unique:
            return None
    if not texts:
        return Array(frame, rows, frame.columns)
    places = np.delete(np.arange(len(kinds)), texts)
    return Array(frame, rows, frame.columns[places], places) if len(places) else None


def has_row_numbers(frame: pd.DataFrame) -> bool:
    return frame.index.name is None and frame.index.dtype.kind in "iu"


def whole_number_ids(frame: pd.DataFrame) -> list[int]:
    """The places of the columns that may hold such."""
    columns = enumerate(zip(frame.columns, frame.dtypes, strict=True))
    return [place for place, (name, kind) in columns if kind.kind in "iu" and MAY_NAME_IDS.search(as_text(name))]


def _is_text(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind in "mM":
        return True
    cells = column.dropna()
    return len(cells) > 0 and not any(MAY_BE_NUMBER.fullmatch(as_text(cell)) for cell in cells)


def _converts(column: "pd.Series[Any]") -> bool:
    """Numbers as strings are left to the program, since they may be ids such as 007."""
    cells = np.asarray(column.dropna())
    return infer_dtype(cells) in ("floating", "integer", "mixed-integer-float", "boolean", "empty")
