"""Writes values in the form that crates/cohort/src/formats/array.rs defines."""

import json
import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import InputError
from ._labels import as_text, as_texts
from ._memory import require_memory

SIGNATURE, VERSION, HEADER_BYTES = b"\x89POLYARR", 1, 4096
ENTRY = np.dtype([("row", "<u4"), ("column", "<u4"), ("value", "<f4")])
ZEROS = bytes(1 << 18)
BLOCK_CELLS = 1 << 21
# With so few columns at a time, turning columns into rows stays within the processor's cache.
BLOCK_COLUMNS = 256


@dataclass
class Array:
    # A DataFrame, or a dense, sparse or file-backed matrix.
    values: Any
    rows: "pd.Index[Any]"
    columns: "pd.Index[Any]"
    # Which of a frame's columns those are, if not all.
    places: NDArray[np.intp] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def write(self, file: IO[bytes], is_scratch: bool) -> None:
        index: dict[str, object] = {
            "rows": _names(self.rows, "row"),
            "columns": _names(self.columns, "column"),
            "title": as_text(self.rows.name or ""),
            "is_frame": isinstance(self.values, pd.DataFrame),
            "is_scratch": is_scratch,
        }
        try:
            with np.errstate(over="raise"):
                if self._is_sparse():
                    index["entries"] = self._write_entries(file)
                else:
                    self._write_cells(file)
        except FloatingPointError:
            raise InputError("a value is too large; the limit is 3e38. Correct it, or make it NaN") from None
        end = file.tell()
        file.write(json.dumps(index).encode())
        file.seek(0)
        file.write(SIGNATURE + struct.pack("<QQ", VERSION, end))

    def _is_sparse(self) -> bool:
        """Whether its entries take less room than its cells. A matrix that is still in its file does not say."""
        if isinstance(self.values, pd.DataFrame) or getattr(self.values, "format", None) not in ("csr", "csc"):
            return False
        return ENTRY.itemsize * int(getattr(self.values, "nnz", 0)) < 4 * len(self.rows) * len(self.columns)

    def _write_entries(self, file: IO[bytes]) -> int:
        require_memory(ENTRY.itemsize * getattr(self.values, "nnz", 0))
        file.write(bytes(HEADER_BYTES))
        for rows, columns in self._blocks():
            block = self.values[rows, columns].tocoo()
            entries = np.empty(block.nnz, ENTRY)
            entries["row"], entries["column"] = block.row + (rows.start or 0), block.col + columns.start
            entries["value"] = block.data
            file.write(entries.tobytes())
        return (file.tell() - HEADER_BYTES) // ENTRY.itemsize

    def _write_cells(self, file: IO[bytes]) -> None:
        end = HEADER_BYTES + 4 * len(self.rows) * len(self.columns)
        require_memory(end)
        # Pages that have been written are mapped far faster than those that are only reserved.
        file.writelines(ZEROS[: end - start] for start in range(0, end, len(ZEROS)))
        file.flush()
        mapping = mmap.mmap(file.fileno(), end, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
        cells = np.ndarray(self.shape, "<f4", mapping, HEADER_BYTES)
        for rows, columns in self._blocks():
            cells[rows, columns] = self._block(rows, columns)

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        height, width = self.shape
        if isinstance(self.values, pd.DataFrame) or (isinstance(self.values, np.ndarray) and np.isfortran(self.values)):
            across = min(width, BLOCK_COLUMNS)
        elif getattr(self.values, "format", None) == "csc":
            across = max(BLOCK_CELLS // height, 1)
        else:
            across = width
        down = max(BLOCK_CELLS // across, 1)
        for left in range(0, width, across):
            for top in range(0, height, down):
                # pandas would cut each of a frame's columns even to its full length.
                yield slice(top, top + down) if down < height else slice(None), slice(left, left + across)

    @cached_property
    def _separate_columns(self) -> list[NDArray[Any]]:
        """Of a frame that has an array for each, as read_csv can give. Only pandas' internals reach those quickly."""
        with suppress(AttributeError):
            if self.values._mgr.nblocks > BLOCK_COLUMNS:
                arrays = list(self.values._iter_column_arrays())
                arrays = arrays if self.places is None else [arrays[place] for place in self.places]
                if all(isinstance(array, np.ndarray) and array.dtype.kind != "O" for array in arrays):
                    return arrays
        return []

    def _block(self, rows: slice, columns: slice) -> Any:
        if not isinstance(self.values, pd.DataFrame):
            block = self.values[rows, columns]
            return block.toarray() if hasattr(block, "toarray") else np.ma.filled(block, np.nan)
        if self._separate_columns:
            return np.stack([column[rows] for column in self._separate_columns[columns]], dtype=np.float32).T
        block = self.values.iloc[rows, columns if self.places is None else self.places[columns]]
        kinds = set(block.dtypes)
        if not all(isinstance(kind, np.dtype) and kind.kind != "O" for kind in kinds):
            return block.to_numpy(np.float32, na_value=np.nan)
        return block.to_numpy(None if len(kinds) == 1 else np.float32)


def _names(labels: "pd.Index[Any]", kind: str) -> list[str]:
    names = as_texts(labels)
    if not names:
        raise InputError(f"it has no {kind}s")
    if "" in names:
        raise InputError(f"{kind} {names.index('') + 1} has no name. Name or remove it")
    return names
