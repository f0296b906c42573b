"""Mistakes, warnings and progress."""

import io
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from support import train

import polyome

MISTAKES = {
    "The nearest is train.steps": lambda view: train(view, {"train.stepz": 1}),
    "must be a whole number": lambda view: train(view, {"train.steps": 0.5}),
    "view rna: .*S01": lambda view: train({"rna": view.rename(index={view.index[1]: "S01", view.index[0]: "S01"})}),
    "view rna, line 2.*oops": lambda view: train({"rna": view.assign(odd=["oops", *range(1, len(view))])}),
    "view rna: it is a list": lambda view: train({"rna": [1, 2]}),
    "view rna: it has no rows": lambda view: train({"rna": view.iloc[:0]}),
    "view rna: row 1 has no name": lambda view: train({"rna": view.rename(index={view.index[0]: None})}),
    "view rna: a value is too large": lambda view: train({"rna": view * 1e300}),
    "view rna: it has no layer raw": lambda view: train({"rna": anndata.AnnData(view)}, {"views.rna.layer": "raw"}),
    "view rna: it needs .* GB": lambda view: train({"rna": np.broadcast_to(1.0, (500_000, 500_000))}),
    "clinical: it is a dict": lambda view: train(view, clinical={"a": 1}),
    "subtyp": lambda view: train(view, clinical=pd.DataFrame({"subtype": "a"}, view.index), target="subtyp"),
    "absent.tsv": lambda view: train({"rna": "absent.tsv"}),
    "Rename 'a=b'": lambda view: train({"a=b": view}),
    "target names a column": lambda view: train(view, target=view.iloc[:, 0]),
    "view rna's network: it is a square": lambda view: train({"rna": view}, network={"rna": view.corr()}),
    "a value is required for '--out": lambda view: train(view, out=""),
    "a time and an event": lambda view: train(view, survival=("days",)),
    "network needs the name of its view": lambda view: train(view, network=view),
    "--rank must be 1 or more": lambda view: polyome.factor(view, rank=0),
    "invalid value '-1' for .*rank": lambda view: polyome.factor(view, rank=-1),
    "rank needs the name of its part": lambda view: polyome.jive(view, rank=2),
    "shards need a folder": lambda view: polyome.cross_validate(view, shards=2),
    "not a folder of finished results": lambda view: polyome.load("absent"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained_and_leaves_nothing(cohort, scratch, message):
    with pytest.raises(polyome.InputError, match=message) as raised:
        MISTAKES[message](cohort.view)
    assert "/proc/" not in str(raised.value)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("group", "limit"), [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")]
)
def test_a_view_beyond_the_job_s_memory_is_refused(cohort, tmp_path, monkeypatch, group, limit):
    for name, text in {"proc/self/cgroup": group, f"sys/fs/cgroup/{limit}": "5000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("polyome._memory.ROOT", tmp_path)
    with pytest.raises(polyome.InputError, match="GB of memory"):
        train(cohort.view)


def test_an_unknown_argument_lists_the_known_ones(cohort):
    with pytest.raises(TypeError, match="no argument targets.*target, survival"):
        polyome.train(cohort.view, targets="class")


def test_a_warning_names_the_line_that_caused_it(cohort, capsys):
    clinical = cohort.clinical.rename(columns={"event": "censored"})
    with pytest.warns(polyome.PolyomeWarning, match="censored") as caught:
        run = polyome.train(cohort.view, clinical=clinical, survival=("time", "censored"), quiet=True)
    assert {warning.filename for warning in caught} == {__file__}
    assert [str(warning.message) for warning in caught] == run.warnings
    assert capsys.readouterr() == ("", "")


def test_a_script_s_output_stays_its_own(cohort, capsys):
    train(cohort.views, **cohort.study)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "view1" in printed.err and "auc" in printed.err
    assert "/proc/" not in printed.err and "\r" not in printed.err


def test_a_terminal_gets_a_bar(cohort, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    train(cohort.view)
    assert "#] 10/10" in sys.stderr.getvalue()
