"""Python and the command give the same tables, byte for byte."""

import pandas as pd
import pytest
from support import QUICK, QUICK_FLAGS, command, read, tables, train

import polyome


@pytest.fixture
def same_as(tmp_path):
    def compare(result, *arguments):
        ours, theirs = tmp_path / "python", tmp_path / "command"
        result.save(ours)
        command(*arguments, "--out", theirs)
        assert tables(ours) and tables(ours) == tables(theirs)
        names = [{path.relative_to(folder) for path in folder.rglob("*")} for folder in (ours, theirs)]
        assert names[0] == names[1]
        assert type(polyome.load(theirs)) is type(result)
        return theirs

    return compare


@pytest.fixture(scope="module")
def trained(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    command("train", *cohort.flags, *QUICK_FLAGS, "--out", folder)
    return folder


def test_train(cohort, run, same_as):
    folder = same_as(run, "train", *cohort.flags, *QUICK_FLAGS)
    for name in ("predictions", "embeddings", "survival", "coverage"):
        pd.testing.assert_frame_equal(getattr(run, name), read(folder / f"{name}.tsv"), rtol=1e-12, atol=0)


def test_train_with_the_defaults(cohort, same_as):
    run = polyome.train(cohort.views, **cohort.study)
    same_as(run, "train", *cohort.flags)
    assert len(run.tuning) > 1


def test_train_from_a_study_file(cohort, same_as):
    same_as(train(cohort.folder / "study.toml"), "train", cohort.folder / "study.toml", *QUICK_FLAGS)


def test_train_on_worker_processes(cohort, same_as):
    run = train(cohort.views, **cohort.study, workers=6, replicas=2)
    same_as(run, "train", *cohort.flags, *QUICK_FLAGS, "--workers=6", "--replicas=2")
    assert (run.summary["replicas"], len(run.summary["layout"]["workers"])) == (2, 6)


def test_predict(cohort, run, trained, same_as):
    new = run.predict({"view1": cohort.view}, clinical=cohort.clinical)
    same_as(new, "predict", trained, cohort.view_flags[0], f"--clinical={cohort.folder}/clinical.tsv")


def test_explain(run, trained, same_as):
    explained = run.explain(neighbours=5, clusters=3, top=4, refits=1, impute=True, survival=("time", "event"))
    flags = "--neighbours=5 --clusters=3 --top=4 --refits=1 --impute --survival=time,event".split()
    same_as(explained, "explain", trained, *flags)


def test_cross_validate(cohort, same_as):
    design = {"folds": 2, "repeats": 2, "baseline": "views", "control": ["shuffled", "network"]}
    result = polyome.cross_validate(cohort.views, **cohort.study, **design, settings=QUICK)
    flags = "--folds=2 --repeats=2 --baseline=views --control=shuffled,network".split()
    same_as(result, "cv", *cohort.flags, *QUICK_FLAGS, *flags)


def test_cross_validate_in_shards(cohort, tmp_path):
    study = {**cohort.study, "fold_column": "fold", "settings": QUICK}
    study["clinical"]["fold"] = ["a", "b"] * 40
    for shard in range(2):
        polyome.cross_validate(cohort.views, **study, shards=2, shard=shard, out=tmp_path)
    whole = polyome.cross_validate(cohort.views, **study)
    pd.testing.assert_frame_equal(polyome.load(tmp_path).predictions, whole.predictions, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"permutations": 20, "factorial": True}, "--permutations=20 --factorial"),
        (
            {"rank": {"joint": 1, "view1": 2, "view2": 1}, "original": True, "sparse": True, "matrices": True},
            "--rank=joint=1 --rank=view1=2 --rank=view2=1 --original --sparse --matrices",
        ),
        ({"horizontal": "class", "permutations": 20}, "--horizontal=class --permutations=20"),
    ],
)
def test_jive(cohort, same_as, options, flags):
    same_as(polyome.jive(cohort.views, **cohort.study, **options), "jive", *cohort.flags, *flags.split())


def test_factor(cohort, same_as):
    result = polyome.factor(cohort.views, **cohort.study, rank=2, l1=0.1, l2=0.2, smoothing=0.5)
    same_as(result, "factor", *cohort.flags, *"--rank=2 --l1=0.1 --l2=0.2 --smoothing=0.5".split())


def test_projection(cohort, tmp_path, same_as):
    polyome.factor(cohort.views, rank=2, out=tmp_path / "pca")
    new = polyome.predict(tmp_path / "pca", {"view1": cohort.view})
    same_as(new, "predict", tmp_path / "pca", cohort.view_flags[0])
