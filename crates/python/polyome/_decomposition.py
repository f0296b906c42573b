"""The results of `jive` and `factor`."""

from functools import cached_property
from typing import Unpack

import pandas as pd

from ._call import Call, check_options
from ._predictions import Projection
from ._study import new_samples
from ._tables import read_table
from ._types import Data, Options


class Decomposition(Projection):
    """The components that `factor` or `jive` found."""

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Each feature's loading on each component."""
        return self._table("loadings", "feature", "view")

    @cached_property
    def variance(self) -> pd.DataFrame:
        """Each component's share of each view."""
        return self._table("variance", "component")

    def predict(self, data: Data, **options: Unpack[Options]) -> Projection:
        """The scores of new samples, from any of the views. NMF and horizontal JIVE cannot give those."""
        check_options(options, Options)
        call = Call("predict", new_samples(data, options, self._folder.settings()), source=self._folder)
        return Projection(call.run(options), call.labels)


class Jive(Decomposition):
    """The joint and individual components that `jive` found."""

    @cached_property
    def rank_tests(self) -> pd.DataFrame:
        """Each round's observed and null singular values, if ranks were chosen by permutation."""
        return self._table("rank_tests", "part")

    @cached_property
    def links(self) -> pd.DataFrame:
        """The pairs of `links` that both load on a joint component."""
        return self._table("links", "feature", "view", "partner", "partner_view")

    @cached_property
    def matrices(self) -> dict[str, pd.DataFrame]:
        """With `matrices=True`: `NAME_joint`, `NAME_individual` and `NAME_residual` for each view."""
        tables = self._tables_in("matrices", self.summary["variance"])
        return {name: read_table(content, self._labels, ()) for name, content in tables.items()}
