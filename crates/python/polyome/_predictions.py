"""The results that hold no model. The manual describes each table under the name of its file."""

from functools import cached_property

import pandas as pd

from ._result import Embedded, Result
from ._tables import read_predictions


class Covered(Result):
    @cached_property
    def coverage(self) -> pd.DataFrame:
        """The share of each view's cells that each sample had."""
        return self._table("coverage")


class Prediction(Covered, Embedded):
    """A trained model's results for a set of samples."""

    _coordinates = "embeddings"

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each sample's class, value or risk, with a probability under each `TARGET:CLASS`."""
        return read_predictions(self._content("predictions"), self._labels)

    @cached_property
    def embeddings(self) -> pd.DataFrame:
        """Each sample's fused embedding."""
        return self._table("embeddings")

    @cached_property
    def survival(self) -> pd.DataFrame:
        """The chance of no event by each time, if there is a survival target."""
        return self._table("survival")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The scores on labelled validation and test samples, if there are any."""
        return self._table("scores", "target")


class Projection(Covered, Embedded):
    """Samples on the components of `jive` or `factor`."""

    _coordinates = "scores"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each sample's score on each component."""
        return self._table("scores", "group")


class CrossValidation(Covered):
    """The results of `cross_validate`."""

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each method's mean scores and paired differences, with intervals."""
        return self._table("comparison", "target")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each score of each method in each fold."""
        return self._table("scores", "target")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The model's out-of-fold prediction for each sample and repeat."""
        return read_predictions(self._content("predictions"), self._labels)

    @cached_property
    def baseline_predictions(self) -> pd.DataFrame:
        """The same for every other method."""
        return read_predictions(self._content("baseline_predictions"), self._labels)
