"""What can be done with results: tables, folders, pickles, `obsm` and the report."""

import html
import pickle
from functools import cached_property

import anndata
import numpy as np
import pandas as pd
import pytest
from support import QUICK, REPOSITORY, assert_equal, command, tables, train

import polyome

RELEASED = REPOSITORY / "tests/released/format-1"


def test_every_table_that_is_written_has_an_attribute(cohort, run, tmp_path):
    links = pd.DataFrame({"from": cohort.view.columns[:20], "to": cohort.views["view2"].columns})
    results = [
        run,
        run.explain(refits=0),
        polyome.cross_validate(cohort.views, **cohort.study, folds=2, settings=QUICK),
        polyome.jive(cohort.views, permutations=20, links=links, matrices=np.True_),
        polyome.factor({"view1": cohort.view.abs()}, rank=2, method="nmf"),
    ]
    for number, result in enumerate(results):
        result.save(tmp_path / str(number))
        for path, content in tables(tmp_path / str(number)).items():
            name, _, part = path.removesuffix(".tsv").partition("/")
            table = getattr(result, name)[part] if part else getattr(result, name)
            assert isinstance(getattr(type(result), name), cached_property)
            table = table.reset_index() if table.index.name else table
            header, *rows = content.decode().splitlines()
            assert (list(table.columns), len(table)) == (header.split("\t"), len(rows))


def test_floats_are_read_exactly(cohort, tmp_path):
    run = train(cohort.view, {"precision": "f64"}, out=tmp_path)
    rows = [line.split("\t")[1:] for line in (tmp_path / "embeddings.tsv").read_text().splitlines()[1:]]
    assert run.embeddings.to_numpy().tolist() == [[float(cell) for cell in row] for row in rows]


def test_a_table_that_was_not_made_says_which_were(run):
    with pytest.raises(AttributeError, match="no table of tuning.*embeddings"):
        _ = run.tuning


def test_a_saved_run_predicts_and_explains(cohort, run, tmp_path):
    run.save(tmp_path)
    loaded = polyome.load(tmp_path)
    assert_equal(loaded.predictions, run.predictions)
    new = {"data": cohort.views, "clinical": cohort.clinical}
    assert_equal(loaded.predict(**new).predictions, run.predict(**new).predictions)
    with pytest.raises(polyome.InputError, match="Give the same data again"):
        loaded.explain()
    explained = polyome.explain(tmp_path, **new, network={"view1": cohort.edges}, refits=0)
    assert_equal(explained.attributions, run.explain(refits=0).attributions)


def test_a_run_s_settings_repeat_it(cohort, run):
    again = polyome.train(
        cohort.views, clinical=cohort.clinical, network={"view1": cohort.edges}, settings=run.settings
    )
    assert_equal(again.predictions, run.predictions)


def test_the_command_takes_a_saved_run(cohort, run, tmp_path):
    run.save(tmp_path / "run")
    clinical = f"--clinical={cohort.folder}/clinical.tsv"
    command("predict", tmp_path / "run", *cohort.view_flags, clinical, "--out", tmp_path / "new")
    pd.testing.assert_frame_equal(polyome.load(tmp_path / "new").embeddings, run.embeddings, atol=1e-5)


def test_saving_replaces_results_only_by_force_and_keeps_other_files(cohort, run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    train(cohort.view).save(tmp_path)
    with pytest.raises(polyome.InputError, match="force"):
        run.save(tmp_path)
    run.save(tmp_path, force=True)
    assert_equal(polyome.load(tmp_path).embeddings, run.embeddings)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_relative_paths_start_at_the_working_directory(cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort.view.to_csv("-rna.csv")
    run = train({"rna": "-rna.csv"}, {"views.rna.samples": "rows"}, out="-run")
    monkeypatch.chdir("/")
    assert len(run.explain().clusters) == len(polyome.load(tmp_path / "-run").embeddings)


def test_released_folders_open():
    views = {name: RELEASED / f"cohort/{name}.tsv" for name in ("view1", "view2")}
    run, jive = polyome.load(RELEASED / "run"), polyome.load(RELEASED / "jive")
    new = run.predict(views, clinical=RELEASED / "cohort/clinical.tsv")
    pd.testing.assert_frame_equal(new.survival, run.survival, atol=1e-4)
    pd.testing.assert_frame_equal(jive.predict(views).scores, jive.scores, atol=1e-4)
    assert len(run.explain(refits=0).attributions) > 0


def test_a_pickle_has_the_model_but_not_the_data(cohort, run):
    content = pickle.dumps(run)
    assert cohort.view.iloc[:, 0].dropna().iloc[0].tobytes() not in content
    new = {"data": cohort.views, "clinical": cohort.clinical}
    assert_equal(pickle.loads(content).predict(**new).embeddings, run.predict(**new).embeddings)


def test_obsm_is_aligned_by_id(run):
    ids = [*run.embeddings.index[::-3], "stranger"]
    data = anndata.AnnData(obs=pd.DataFrame(index=ids))
    with pytest.warns(polyome.PolyomeWarning, match="stranger"):
        run.to_obsm(data)
    np.testing.assert_array_equal(data.obsm["X_polyome"], run.embeddings.reindex(ids))
    with pytest.raises(polyome.InputError, match="no id is in both"):
        run.to_obsm(anndata.AnnData(obs=pd.DataFrame(index=["stranger"])))


def test_scores_go_into_a_mudata(cohort):
    data = cohort.mudata
    result = polyome.factor(data, rank=2)
    result.to_obsm(data, "X_pca")
    np.testing.assert_array_equal(data.obsm["X_pca"], result.scores.loc[data.obs_names])


def test_the_report_is_shown_apart_from_the_notebook(run, tmp_path):
    run.save(tmp_path)
    frame, page = run._repr_html_().split('srcdoc="')
    assert 'sandbox="allow-scripts allow-downloads"' in frame
    assert html.unescape(page[: page.index('"')]) == (tmp_path / "report.html").read_text()
