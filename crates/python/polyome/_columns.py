"""Divides the one matrix that scikit-learn passes into views."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from ._array import Array
from ._errors import InputError
from ._study import LONE_VIEW
from ._views import has_row_numbers


def as_views(X: Any, values: Any, views: Mapping[Any, Any] | None, is_training: bool) -> dict[str, Array]:
    """`values` are those of `X`, checked."""
    ids = _ids(X, values.shape[0], is_training)
    columns = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(values.shape[1])
    places = pd.Series(range(len(columns)), columns)
    if views is not None:
        parts = {name: _chosen(places, name, wanted) for name, wanted in views.items()}
    elif isinstance(columns, pd.MultiIndex):
        parts = {name: places.xs(name) for name in columns.unique(0)}
    else:
        return {LONE_VIEW: Array(values, ids, columns)}
    return {str(name): Array(values[:, part.to_numpy()], ids, part.index) for name, part in parts.items()}


def _ids(X: Any, count: int, is_training: bool) -> "pd.Index[Any]":
    """Batches and tuning go by the ids, so with the user's own the model is the one that `train` makes."""
    if isinstance(X, pd.DataFrame) and X.index.is_unique and (is_training or not has_row_numbers(X)):
        return cast("pd.Index[Any]", pd.Index(list(X.index), tupleize_cols=False))
    # Bare row numbers of new samples would be taken for the ids of training ones.
    return pd.RangeIndex(count) if is_training else pd.Index([f"new row {row}" for row in range(count)])


def _chosen(places: "pd.Series[int]", view: str, wanted: Any) -> Any:
    """As in a ColumnTransformer, whole numbers are positions."""
    keys = [wanted.start, wanted.stop] if isinstance(wanted, slice) else wanted
    is_by_place = all(isinstance(key, int | np.integer | np.bool_ | None) for key in keys)
    try:
        return places.iloc[wanted] if is_by_place else places.loc[wanted]
    except LookupError as error:
        raise InputError(f"view {view}: X does not have its columns: {error}") from None
