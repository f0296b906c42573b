"""Tuned ridge models from scikit-learn and scikit-survival, on the first repeat's folds of a `polyome cv`.

Takes a study's flags and --folds predictions.tsv, and prints the mean AUC or C-index as JSON.
"""

import argparse
import json
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def prepare(features, is_training):
    """Z-scores that outliers do not distort, clipped at 6, on the training rows' principal axes."""
    known = features[is_training]
    for _ in range(2):
        trimmed = np.where(np.abs(known - np.nanmean(known, 0)) <= 6 * np.nanstd(known, 0), known, np.nan)
        known = np.where(np.nanstd(trimmed, 0) > 0, trimmed, known)
    scores = np.nan_to_num((features - np.nanmean(known, 0)) / np.nanstd(known, 0), posinf=0, neginf=0).clip(-6, 6)
    return scores @ np.linalg.svd(scores[is_training], full_matrices=False)[2].T


def auc(features, labels, is_training):
    model = LogisticRegressionCV(Cs=np.logspace(-4, 1, 11), cv=4, scoring="neg_log_loss", max_iter=500)
    chances = model.fit(features[is_training], labels[is_training]).predict_proba(features[~is_training])
    return roc_auc_score(labels[~is_training], chances[:, 1] if chances.shape[1] == 2 else chances, multi_class="ovr")


def c_index(features, covariates, outcomes, is_training):
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.metrics import concordance_index_censored

    design, alphas = np.hstack([covariates, features]), np.logspace(2.5, -0.5, 10)
    # The covariates are all but unpenalised.
    factors = np.r_[np.full(covariates.shape[1], 1e-3), np.ones(features.shape[1])]

    def path(rows, held):
        model = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=1e-4, penalty_factor=factors, tol=1e-6)
        risks = design[held] @ model.fit(design[rows], outcomes[rows]).coef_
        found = [concordance_index_censored(outcomes[held]["event"], outcomes[held]["time"], r)[0] for r in risks.T]
        return np.pad(found, (0, len(alphas) - len(found)), mode="edge")

    rows = np.flatnonzero(is_training)
    inner = StratifiedKFold(4, shuffle=True, random_state=0).split(rows, outcomes[rows]["event"])
    best = np.mean([path(rows[fitting], rows[held]) for fitting, held in inner], 0).argmax()
    return path(rows, np.flatnonzero(~is_training))[best]


parser = argparse.ArgumentParser(description=__doc__)
for repeated in ("--view", "--covariate"):
    parser.add_argument(repeated, action="append", default=[])
for single in ("--clinical", "--target", "--survival", "--folds"):
    parser.add_argument(single)
args = parser.parse_args()
warnings.simplefilter("ignore")

predicted = args.survival.split(",") if args.survival else [args.target]
folds = read(args.folds).query("repeat == 1")["fold"]
clinical = read(args.clinical).reindex(folds.index).dropna(subset=predicted)
views = [read(view.split("=", 1)[1]).drop(columns=predicted, errors="ignore") for view in args.view]
matrix, folds = np.hstack([view.reindex(clinical.index) for view in views]), folds[clinical.index].to_numpy()
scores = []
for is_training in (folds != fold for fold in np.unique(folds)):
    features = prepare(matrix, is_training)
    if args.survival:
        outcomes = np.rec.fromarrays([clinical[predicted[1]] == 1, clinical[predicted[0]]], names="event,time")
        covariates = pd.get_dummies(clinical[args.covariate], dtype=float)
        covariates = (covariates - covariates[is_training].mean()) / covariates[is_training].std().clip(lower=1)
        scores.append(c_index(features, covariates.fillna(0).to_numpy(), np.asarray(outcomes), is_training))
    else:
        scores.append(auc(features, clinical[args.target].astype(str).to_numpy(), is_training))
print(json.dumps({"c_index" if args.survival else "auc": np.mean(scores)}))
