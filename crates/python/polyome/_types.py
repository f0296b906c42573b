"""What the functions accept. Other libraries' classes are known by their attributes, so that none is imported."""

from collections.abc import Hashable, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict, TypeGuard

import pandas as pd


class Matrix(Protocol):
    """A DataFrame, a NumPy array, a sparse matrix or an AnnData."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Annotated(Protocol):
    """An AnnData or a MuData."""

    @property
    def obs(self) -> Any: ...
    @property
    def obsm(self) -> Any: ...


AnyPath: TypeAlias = str | PathLike[str]
Table: TypeAlias = "pd.DataFrame | pd.Series[Any] | AnyPath"
Clinical: TypeAlias = "Table | Annotated | Sequence[Table | Annotated]"
Data: TypeAlias = Mapping[str, Matrix | AnyPath] | Annotated | Matrix | AnyPath
Columns: TypeAlias = Hashable | Sequence[Hashable]
Survival: TypeAlias = str | Sequence[str] | Sequence[Sequence[str]]
# By their keys in the manual. Where it has a file, there may be data in memory.
Settings: TypeAlias = dict[str, Any]


class Options(TypedDict, total=False):
    settings: Mapping[str, Any] | None
    out: AnyPath | None
    force: bool
    quiet: bool


class PredictOptions(Options, total=False):
    clinical: "Clinical | None"


class StudyOptions(PredictOptions, total=False):
    network: "Mapping[str, Table] | None"
    target: Columns
    survival: Survival | None
    covariate: Columns
    group: Hashable
    split: Hashable


class FoldOptions(StudyOptions, total=False):
    folds: int | None
    repeats: int | None
    fold_column: Hashable
    baseline: str | Sequence[str]
    control: str | Sequence[str]


class ExplainOptions(PredictOptions, total=False):
    network: "Mapping[str, Table] | None"
    survival: Survival | None
    neighbours: int | None
    clusters: int | None
    top: int | None
    refits: int | None
    impute: bool


def is_path(value: object) -> TypeGuard[AnyPath]:
    return isinstance(value, str | PathLike)


def is_annotated(value: object) -> TypeGuard[Annotated]:
    return hasattr(type(value), "obsm")


def modalities(value: Any) -> Mapping[str, Any]:
    """A MuData's, and none for anything else."""
    return getattr(value, "mod", {}) if is_annotated(value) else {}
