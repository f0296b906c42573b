"""The estimators in scikit-learn's own machinery."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, train

import polyome
from polyome.estimators import PolyomeClassifier, PolyomeRegressor

LEARNS = QUICK | {"train.steps": 150, "train.noise": 1}


@pytest.fixture
def X(cohort):
    return pd.concat(cohort.views, axis=1)


@pytest.fixture
def clinical(cohort, X):
    return cohort.clinical.loc[X.index]


@pytest.fixture
def easy():
    values = np.random.default_rng(0).normal(size=(90, 6))
    return values, values[:, 0] + values[:, 1]


def test_it_is_the_model_that_train_makes(cohort, X, clinical):
    model = PolyomeClassifier(network={"view1": cohort.edges}, settings=QUICK).fit(X, clinical["class"])
    run = train(cohort.views, clinical=clinical, target="class", network={"view1": cohort.edges})
    expected = run.predictions.loc[X.index]
    assert list(model.predict(X)) == list(expected["class"])
    np.testing.assert_allclose(model.predict_proba(X), expected[[f"class:{c}" for c in model.classes_]], atol=1e-5)


def test_cross_val_score_in_several_processes(easy):
    X, y = easy
    model = make_pipeline(StandardScaler(), PolyomeClassifier(settings=LEARNS))
    assert cross_val_score(model, X, y > 0, cv=2, scoring="roc_auc", n_jobs=2, error_score="raise").min() > 0.8


def test_grid_search(easy):
    grid = {"settings": [QUICK | {"train.steps": 1}, LEARNS]}
    search = GridSearchCV(PolyomeRegressor(), grid, cv=2, error_score="raise").fit(*easy)
    assert search.best_params_ == {"settings": LEARNS} and search.best_score_ > 0.5


def test_clone_and_pickle(easy):
    X, y = easy
    model = PolyomeRegressor(settings=QUICK).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_views_by_name_and_by_place_are_the_same(easy):
    X, y = pd.DataFrame(easy[0], columns=list("abcdef")), easy[1]
    by_name = PolyomeRegressor({"one": ["a", "b"], "two": slice("c", "f")}, settings=QUICK).fit(X, y)
    by_place = PolyomeRegressor({"one": [0, 1], "two": slice(2, None)}, settings=QUICK).fit(X, y)
    assert by_name.run_.summary["views"]["two"]["features"] == 4
    np.testing.assert_array_equal(by_name.predict(X), by_place.predict(X))


def test_sparse_rows_and_repeated_rows(easy):
    X, y = easy
    model = PolyomeRegressor(settings=QUICK).fit(sparse.csr_matrix(X), y, groups=np.arange(len(y)) // 2)
    assert model.run_.settings["group"] == "group"
    np.testing.assert_allclose(model.predict(X[[5, 5, 0]]), model.predict(X)[[5, 5, 0]], atol=1e-5)


def test_any_label_is_a_class(easy):
    X, y = easy
    model = PolyomeClassifier(settings=LEARNS).fit(X, np.where(y > 0, "NA", "Unknown"))
    assert set(model.predict(X)) == {"NA", "Unknown"}


def test_a_row_without_values_is_refused(easy):
    X, y = easy
    model = PolyomeRegressor(settings=QUICK).fit(X, y)
    X[3] = np.nan
    with pytest.raises(polyome.InputError, match="row 3 of X"):
        model.predict(X)
