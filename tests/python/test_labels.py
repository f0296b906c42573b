"""Ids, names and classes come back as they were given."""

import numpy as np
import pandas as pd
import pytest
from support import assert_equal, train

import polyome

ODD_TEXTS = ["007", "7", "1e5", "NA", "nan", "=1+1", "-x", "a\tb", 'a "b"', "a,b", "a\nb", "é", "#5", "it's", "None"]
INDEXES = {
    "odd text": lambda count: pd.Index(ODD_TEXTS + [f"S{row}" for row in range(len(ODD_TEXTS), count)]),
    "padded": lambda count: pd.Index([f"{row:03}" for row in range(count)]),
    "row numbers": pd.RangeIndex,
    "integers": lambda count: pd.Index(np.arange(count)[::-1] * 7 + 100, name="case"),
    "dates": lambda count: pd.date_range("2020-01-01", periods=count),
    "two levels": lambda count: pd.MultiIndex.from_product([range(count // 2), ["a", "b"]], names=["mouse", "side"]),
}


@pytest.fixture
def view(cohort):
    return cohort.view.iloc[:60]


@pytest.fixture
def clinical(cohort, view):
    return cohort.clinical.loc[view.index]


@pytest.mark.parametrize("kind", INDEXES)
def test_ids(view, clinical, kind):
    view.index = clinical.index = INDEXES[kind](len(view))
    clinical["split"] = ["test"] * 20 + ["train"] * 40
    run = train({"rna": view}, clinical=clinical.iloc[::-1], target="number", split="split")
    assert list(run.predictions.loc[view.index, "split"]) == list(clinical["split"])
    assert set(run.predict({"rna": view}).embeddings.index) == set(view.index)
    assert set(run.explain(refits=0).networks["fused"]["source"]) <= set(view.index)


@pytest.mark.parametrize(
    "classes",
    [
        pd.array([0, 1]),
        pd.array([True, False]),
        np.array([1.0, 2.0]),
        pd.Categorical([0.5, 1.5]),
        pd.Categorical(["low", "high"], ["low", "unused", "high"]),
        np.array(["01", "02"]),
        np.array(["=A1", 'a\t"b", c: d']),
    ],
    ids=str,
)
def test_classes(view, clinical, classes):
    clinical["kind"] = classes[(view.iloc[:, 0] > view.iloc[:, 0].median()).to_numpy(int)]
    clinical["kind"] = clinical["kind"].astype(object if classes.dtype.kind == "U" else classes.dtype)
    run = train({"rna": view}, {"train.steps": 100}, clinical=clinical, target="kind")
    for result in (run, run.predict({"rna": view})):
        assert (result.predictions.loc[view.index, "kind"] == clinical["kind"].to_numpy()).mean() > 0.6
        assert set(result.predictions["kind"]) == set(classes)


def test_clinical_columns_of_other_types_give_the_same_model(cohort, run):
    study = cohort.study
    table = study["clinical"].astype({"class": "category", "event": "boolean", "split": "string", "age": "Float64"})
    notes = pd.DataFrame({"seen": pd.Timestamp("2020-02-03"), "note": 'a;b,"c"\td\ne'}, table.index)
    study["clinical"] = [table.drop(columns="number").reset_index(), table["number"], notes]
    assert_equal(train(cohort.views, **study).predictions, run.predictions)


def test_a_duration_is_in_days(view, clinical):
    days = clinical.assign(time=clinical["time"].round())
    durations = days.assign(time=pd.to_timedelta(days["time"], "D"))
    runs = [train(view, clinical=table, survival=("time", "event")) for table in (days, durations)]
    assert_equal(runs[0].survival, runs[1].survival)


@pytest.mark.parametrize("name", ["-x", "--out", "a,b", "a.b", "a b/c", 'é"\\', "007"])
def test_names_of_views_and_columns(cohort, view, clinical, name):
    column = f"{name}=y"
    view = view.rename(columns={view.columns[-1]: column})
    clinical = clinical.rename(columns={"class": name, "age": column})
    study = {"clinical": clinical, "target": name, "covariate": column, "network": {name: cohort.edges}}
    run = train({name: view}, {f"views.{name}.exclude": [column]}, **study)
    assert run.features.set_index(["view", "feature"]).loc[(name, column), "status"] == "excluded"
    assert run.predict({name: view}, clinical=clinical).predictions[name].equals(run.predictions[name])
    explained = run.explain(refits=0)
    assert set(explained.attributions["view"]) == set(explained.imputed) == {name}


def test_loaded_ids_are_text(view, tmp_path):
    view.index = INDEXES["odd text"](len(view))
    train(view, out=tmp_path)
    assert set(polyome.load(tmp_path).embeddings.index) == set(view.index)
