"""Checks a `polyome cv` of a simulated cohort against scikit-learn and lifelines: validation.py COHORT RUN.

Every score must match. Each fold's linear predictions must match the peer's ridge model at one of the penalties tried.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

cohort, run = map(Path, sys.argv[1:])
clinical, view = (pd.read_csv(cohort / f"{name}.tsv", sep="\t", index_col=0) for name in ("clinical", "view1"))
scores = pd.read_csv(run / "scores.tsv", sep="\t").set_index(["target", "method", "fold", "score"])["value"]
linear = pd.read_csv(run / "baseline_predictions.tsv", sep="\t", index_col=0).query("method == 'linear'")
CHANCES = ["class:A", "class:B", "class:C"]
VARIANCES = 0.004 * 2.5 ** np.arange(16) / view.shape[1]


def with_intercept(features, variance):
    """Scaled so that a weight of variance 1 gives the intercept its prior variance of 4."""
    return np.c_[np.full(len(features), 2.0), features * variance**0.5]


def logistic(known, new, truth, variance):
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    return model.fit(with_intercept(known, variance), truth["class"]).predict_proba(with_intercept(new, variance))


def least_squares(known, new, truth, variance):
    centre, spread = truth["number"].mean(), truth["number"].std(ddof=0)
    model = Ridge(0.5, fit_intercept=False).fit(with_intercept(known, variance), (truth["number"] - centre) / spread)
    return centre + spread * model.predict(with_intercept(new, variance))[:, None]


def cox(known, new, truth, variance):
    # lifelines penalises the mean likelihood, with the sample's standard deviation as the unit.
    model = CoxPHFitter(penalizer=(len(known) - 1) / len(known) ** 2 / variance)
    model.fit(known.join(truth[["time", "event"]]), "time", "event", fit_options={"precision": 1e-12})
    return (new @ model.params_).to_numpy()[:, None]


for fold, ours in linear.groupby("fold"):
    truth, training = clinical.loc[ours.index], linear.index.difference(ours.index)
    indicators = pd.get_dummies(truth["class"])
    expected = {
        ("class", "accuracy"): metrics.accuracy_score(truth["class"], ours["class"]),
        ("class", "macro_f1"): metrics.f1_score(truth["class"], ours["class"], average="macro"),
        ("class", "auc"): metrics.roc_auc_score(indicators, ours[CHANCES]),
        ("class", "average_precision"): metrics.average_precision_score(indicators, ours[CHANCES]),
        ("class", "log_loss"): metrics.log_loss(truth["class"], ours[CHANCES]),
        ("number", "rmse"): metrics.root_mean_squared_error(truth["number"], ours["number"]),
        ("number", "r2"): metrics.r2_score(truth["number"], ours["number"]),
        ("event", "c_index"): concordance_index(truth["time"], -ours["event"], truth["event"]),
    }
    for (target, score), value in expected.items():
        assert abs(scores[target, "linear", fold, score] - value) < 1e-9, (fold, score, value)

    scaled = (view - view.loc[training].mean()) / view.loc[training].std(ddof=0)
    for peer, columns in [(logistic, CHANCES), (least_squares, ["number"]), (cox, ["event"])]:
        fits = (peer(scaled.loc[training], scaled.loc[ours.index], clinical.loc[training], v) for v in VARIANCES)
        assert any(np.abs(fit - ours[columns].to_numpy()).max() < 1e-4 for fit in fits), (fold, peer.__name__)
