"""The model as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._array import Array
from ._columns import as_views
from ._commands import train
from ._errors import InputError

__all__ = ["PolyomeClassifier", "PolyomeRegressor"]


class _Estimator(BaseEstimator):
    def __init__(
        self,
        views: Mapping[str, Any] | None = None,
        *,
        network: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.views = views
        self.network = network
        self.settings = settings

    def _fit(self, X: Any, y: NDArray[Any], groups: Any, target_type: str) -> Self:
        check_consistent_length(X, y, groups)
        views = self._views(X, is_training=True)
        clinical = pd.DataFrame({"y": y}, index=next(iter(views.values())).rows.rename("sample"))
        if groups is not None:
            clinical["group"] = pd.factorize(column_or_1d(groups))[0]
        settings = {"data.id_column": "sample", target_type: "y", **(self.settings or {})}
        group = None if groups is None else "group"
        self.run_ = train(
            views, clinical=clinical, target="y", group=group, network=self.network, settings=settings, quiet=True
        )
        return self

    def _predictions(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        views = self._views(X, is_training=False)
        shared = {key: self.run_.settings[key] for key in ("device", "threads", "data.min_coverage")}
        table = self.run_.predict(views, settings=shared, quiet=True).predictions
        ids = next(iter(views.values())).rows
        if len(empty := np.flatnonzero(~ids.isin(table.index))):
            raise InputError(f"row {empty[0]} of X has no value that the model uses, so it cannot be predicted")
        return table.loc[ids]

    def _views(self, X: Any, is_training: bool) -> dict[str, Array]:
        """As arrays, in which rows are samples and every column is a feature, as scikit-learn has it."""
        checks = {"accept_sparse": ("csr", "csc"), "ensure_all_finite": "allow-nan"}
        values = validate_data(self, X, reset=is_training, ensure_min_samples=2 if is_training else 1, **checks)
        return as_views(X, values, self.views, is_training)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class PolyomeClassifier(ClassifierMixin, _Estimator):
    """Predicts a class. After `fit`, `run_` is the `Run`, with the classes as their places in `classes_`.

    views: for each view, a list of its columns of X, or a slice. By default X is one view, or if its columns are a
        MultiIndex, as those of `pd.concat(views, axis=1)` are, their first level names the views.
    network, settings: as for `polyome.train`.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each sample's patient, whose samples tuning keeps together."""
        y = validate_data(self, y=y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes, groups, "data.classes")

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        table = self._predictions(X)
        # A class whose samples have no values is not in the model.
        return table.reindex(columns=[f"y:{code}" for code in range(len(self.classes_))], fill_value=0.0).to_numpy()

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._predictions(X)["y"].to_numpy(int)
        return np.asarray(self.classes_[codes])


class PolyomeRegressor(RegressorMixin, _Estimator):
    """Predicts a number. Its parameters are those of `PolyomeClassifier`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each sample's patient, whose samples tuning keeps together."""
        return self._fit(X, validate_data(self, y=y, y_numeric=True), groups, "data.numbers")

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._predictions(X)["y"].to_numpy(float)
