"""Prediction and factorization for multi-omics cohorts.

    run = polyome.train({"mrna": frame, "mirna": adata}, clinical=table, target="subtype")
    run.predictions, run.embeddings

Each function runs the command of its name, and gives the same numbers. scikit-learn's estimators are in
`polyome.estimators`.
"""

from contextlib import suppress
from importlib import metadata

from ._commands import cross_validate, factor, jive, train
from ._decomposition import Decomposition, Jive
from ._errors import InputError, PolyomeError, PolyomeWarning
from ._explanation import Explanation
from ._predictions import CrossValidation, Prediction, Projection
from ._result import Result
from ._run import Run
from ._saved import explain, load, predict

# A checkout that is not installed has none.
with suppress(metadata.PackageNotFoundError):
    __version__ = metadata.version("polyome")

__all__ = [
    "CrossValidation",
    "Decomposition",
    "Explanation",
    "InputError",
    "Jive",
    "PolyomeError",
    "PolyomeWarning",
    "Prediction",
    "Projection",
    "Result",
    "Run",
    "cross_validate",
    "explain",
    "factor",
    "jive",
    "load",
    "predict",
    "train",
]
