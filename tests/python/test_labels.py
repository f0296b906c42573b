"""Ids, names and classes come back as they were given."""

import anndata
import numpy as np
import pandas as pd
import pytest
from support import assert_equal, train

import polyome

ODD_TEXTS = ["007", "7", "1e5", "NA", "nan", "=1+1", "-x", "a\tb", 'a "b"', "a,b", "a\nb", "é", "#5", "it's", "None"]
INDEXES = {
    "odd text": lambda count: pd.Index(ODD_TEXTS + [f"S{row}" for row in range(len(ODD_TEXTS), count)]),
    "padded": lambda count: pd.Index([f"{row:03}" for row in range(count)]),
    "QIIME": lambda count: pd.Index([f"S{row}" for row in range(count)], name="#SampleID"),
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
)
def test_classes(view, clinical, classes):
    codes = np.arange(len(view)) % 2
    view, clinical["kind"] = view.add(50 * codes, axis=0), classes[codes]
    run = train(view, {"train.steps": 100, "train.noise": 0}, clinical=clinical, target="kind")
    for result in (run, run.predict(view)):
        assert list(result.predictions.loc[view.index, "kind"]) == list(clinical["kind"])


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


def test_an_anndata_s_default_names_are_the_key_of_its_obs(view, clinical):
    data = anndata.AnnData(view.to_numpy(), obs=clinical.reset_index().rename(index=str))
    run = train(data, target="class", split="split")
    assert list(run.predictions.loc[data.obs_names, "split"]) == list(clinical["split"])
    assert len(run.explain(refits=0).clusters) == len(run.predict(data).predictions) == len(view)


def test_loaded_ids_are_text(view, tmp_path):
    view.index = INDEXES["odd text"](len(view))
    train(view, out=tmp_path)
    assert set(polyome.load(tmp_path).embeddings.index) == set(view.index)
