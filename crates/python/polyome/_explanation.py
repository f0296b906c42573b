"""The results of `explain`."""

from functools import cached_property

import pandas as pd

from ._result import Result
from ._tables import read_edges, read_table


class Explanation(Result):
    """What a model has learnt. The three tables of attributions need a model with a target."""

    @cached_property
    def attributions(self) -> pd.DataFrame:
        """Every kept feature by rank, with its importance, effect and stability."""
        return self._table("attributions", "feature", "view", "target")

    @cached_property
    def sample_attributions(self) -> pd.DataFrame:
        """Each sample's top features."""
        return self._table("sample_attributions", "feature", "view", "target")

    @cached_property
    def view_contributions(self) -> pd.DataFrame:
        """Each view's part of each sample's prediction."""
        return self._table("view_contributions", "target")

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each sample's cluster in the fused network."""
        return self._table("clusters")

    @cached_property
    def associations(self) -> pd.DataFrame:
        """The clusters' tests against the clinical columns."""
        return self._table("associations", "column")

    @cached_property
    def feature_embeddings(self) -> pd.DataFrame:
        """Each kept feature's decoder weights."""
        return self._table("feature_embeddings", "feature", "view")

    @cached_property
    def feature_edges(self) -> pd.DataFrame:
        """The support for each edge of the views' networks."""
        return self._table("feature_edges", "feature", "partner", "view")

    @cached_property
    def imputation(self) -> pd.DataFrame:
        """The error of imputation on hidden cells."""
        return self._table("imputation", "view")

    @cached_property
    def imputed(self) -> dict[str, pd.DataFrame]:
        """Each view that has gaps, with those filled."""
        tables = self._tables_in("imputed", self.summary["views"])
        return {name: read_table(content, self._labels, ()) for name, content in tables.items()}

    @cached_property
    def networks(self) -> dict[str, pd.DataFrame]:
        """The patient networks, `fused` and `view_NAME`, as lists of edges."""
        tables = self._tables_in("networks", self.summary["views"])
        return {name: read_edges(content, self._labels) for name, content in tables.items()}
