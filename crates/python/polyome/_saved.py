"""Results that are in a folder."""

from pathlib import Path
from typing import Any, Unpack, overload

from ._decomposition import Decomposition, Jive
from ._errors import InputError
from ._explanation import Explanation
from ._folder import SUMMARY, Folder
from ._handover import absolute
from ._predictions import CrossValidation, Prediction, Projection
from ._run import Run
from ._types import AnyPath, Data, ExplainOptions, Options, PredictOptions, is_path

# The first of these files that a folder has says what it holds.
KINDS = {
    "comparison.tsv": CrossValidation,
    "clusters.tsv": Explanation,
    "loadings.tsv": Decomposition,
    "model/manifest.json": Run,
    "predictions.tsv": Prediction,
    "scores.tsv": Projection,
}


def load(path: AnyPath) -> Any:
    """Opens a folder that `save` or a command wrote, as the kind of `Result` that it holds. Its ids are text."""
    folder = Folder.read(Path(absolute(path)))
    kind = next((kind for name, kind in KINDS.items() if name in folder.files), None)
    if kind is None:
        raise InputError(f"{path} has no results of train, predict, cv, explain, jive or factor")
    return Jive(folder) if kind is Decomposition and "ranks" in folder.json(SUMMARY) else kind(folder)


@overload
def predict(run: Run, data: Data, **options: Unpack[PredictOptions]) -> Prediction: ...
@overload
def predict(run: Decomposition, data: Data, **options: Unpack[Options]) -> Projection: ...
@overload
def predict(run: AnyPath, data: Data, **options: Unpack[PredictOptions]) -> Any: ...
def predict(run: Run | Decomposition | AnyPath, data: Data, **options: Any) -> Any:
    """The same as `run.predict`, where `run` may also be a folder."""
    model = load(run) if is_path(run) else run
    if not isinstance(model, Run | Decomposition):
        raise InputError(f"{run!r} has no model. Give the results of train, jive or factor")
    return model.predict(data, **options)


def explain(run: Run | AnyPath, data: Data | None = None, **options: Unpack[ExplainOptions]) -> Explanation:
    """The same as `run.explain`, where `run` may also be a folder."""
    model = load(run) if is_path(run) else run
    if not isinstance(model, Run):
        raise InputError(f"{run!r} is not the result of train")
    return model.explain(data, **options)
