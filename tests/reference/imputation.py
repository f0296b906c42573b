"""Hides values from a cohort's views, and scores their imputation: imputation.py hide|score COHORT FOLDER VIEW...

Of the first view, a tenth of the cells and a tenth of the samples are hidden. Errors are root mean squares of z-scores,
clipped at 6. KNNImputer gets the z-scores of all views side by side.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

cohort, folder, names = Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]
views = [pd.read_csv(cohort / f"{name}.tsv.gz", sep="\t", index_col=0) for name in names]
truth, generator = views[0], np.random.default_rng(0)
whole = np.broadcast_to(generator.random((len(truth), 1)) < 0.1, truth.shape)
cells = (generator.random(truth.shape) < 0.1) & ~whole
views[0] = truth.mask(whole | cells)

if sys.argv[1] == "hide":
    for name, view in zip(names, views):
        view.to_csv(folder / f"{name}.tsv", sep="\t", na_rep="NA")
else:

    def scores(values, known):
        return ((values - known.mean()) / known.std()).clip(-6, 6)

    both = pd.concat([scores(view, view).reindex(truth.index) for view in views], axis=1).to_numpy()
    ours = pd.read_csv(folder / f"explained/imputed/{names[0]}.tsv", sep="\t", index_col=0).reindex_like(truth)
    nearest = KNNImputer(n_neighbors=10, keep_empty_features=True).fit_transform(both)[:, : truth.shape[1]]
    guesses, expected = [0.0, nearest, scores(ours, views[0]).to_numpy()], scores(truth, views[0]).to_numpy()
    for kind, hidden in [("cells", cells), ("whole view", whole)]:
        errors = (np.sqrt(np.nanmean((guess - expected)[hidden] ** 2)) for guess in guesses)
        print(f"| {cohort.name} | {names[0]} | {kind} | {' | '.join(f'{error:.3f}' for error in errors)} |")
