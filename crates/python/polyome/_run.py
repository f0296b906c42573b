"""A trained model, and what can be done with it."""

from functools import cached_property
from typing import Any, Unpack

import pandas as pd

from ._call import Call, check_options
from ._clinical import clinical_columns, with_own_clinical
from ._errors import InputError
from ._explanation import Explanation
from ._folder import Folder
from ._labels import Labels
from ._predictions import Prediction
from ._settings import names_file, view_key
from ._study import as_settings, new_samples, survival_pairs
from ._types import Data, ExplainOptions, PredictOptions, Settings, is_path
from ._workspace import HERE


class Run(Prediction):
    """The model that `train` made, and its results for the cohort."""

    def __init__(self, folder: Folder, labels: Labels | None = None, study: Settings | None = None) -> None:
        super().__init__(folder, labels)
        # The user's own objects, for `explain` to read again. Paths are in the run's settings.
        self._data = {key: value for key, value in (study or {}).items() if _holds_data(key, value)}

    @cached_property
    def features(self) -> pd.DataFrame:
        """Each feature's view, transform, status, centre and spread."""
        return self._table("features", "feature", "view")

    @cached_property
    def history(self) -> pd.DataFrame:
        """The loss and its terms at each step of the final fit."""
        return self._table("history")

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """The held-out loss of each candidate, if the run was tuned."""
        return self._table("tuning")

    def predict(self, data: Data, **options: Unpack[PredictOptions]) -> Prediction:
        """Applies the model to new samples, which may lack any of its views.

        `clinical` has the model's covariates, and its targets if the predictions are to be scored. By default it is
        the `obs` of an AnnData or MuData.
        """
        check_options(options, PredictOptions)
        model = self._folder.json("model/manifest.json")["content"]
        used = [column["name"] for column in model["targets"] + model["covariates"]]
        settings = new_samples(data, options, self._folder.settings())
        if any(clinical_columns(with_own := with_own_clinical(data, settings), used)):
            settings = with_own
        call = Call("predict", settings, source=self._folder, labels=Labels(classes=self._labels.classes))
        return Prediction(call.run(options), call.labels)

    def explain(self, data: Data | None = None, **options: Unpack[ExplainOptions]) -> Explanation:
        """Finds the top features, patient networks, clusters and imputations of the run's own cohort.

        `data`, `clinical` and `network` are needed only if their files have moved, or if they were in memory and the
        run has since been loaded or unpickled. `survival`, `neighbours`, `clusters`, `top`, `refits` and `impute` are
        the command's flags.
        """
        check_options(options, ExplainOptions)
        recorded = self._recorded_inputs()
        lost = [key for key, value in recorded.items() if HERE in str(value)]
        given = self._data | as_settings(data, {**options, "survival": None})
        given = with_own_clinical(data, given) if "clinical" in lost else given
        if missing := [key for key in lost if key not in given]:
            cure = "as in explain(views, clinical=table, network=networks)"
            raise InputError(f"the run was given {', '.join(missing)} in memory. Give the same data again, {cure}")
        flags = {name: options.get(name) for name in ("neighbours", "clusters", "top", "refits", "impute")}
        flags["survival"] = survival_pairs(options.get("survival") or [])
        call = Call("explain", recorded | given, flags, self._folder)
        return Explanation(call.run(options), call.labels)

    def _recorded_inputs(self) -> Settings:
        inputs = {key: value for key, value in self._folder.settings().items() if view_key(key)[0] or key == "clinical"}
        for key in filter(names_file, inputs):
            paths = [inputs[key]] if is_path(inputs[key]) else inputs[key]
            located = [self._folder.origin / path for path in paths]
            inputs[key] = located if key == "clinical" else str(located[0])
        return inputs

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model is passed around, so it must not carry the cohort's data."""
        return self.__dict__ | {"_data": {}}


def _holds_data(key: str, value: Any) -> bool:
    values = value if isinstance(value, list) else [value]
    return names_file(key) and any(item is not None and not is_path(item) for item in values)
