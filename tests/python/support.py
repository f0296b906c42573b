"""A simulated cohort, and ways to compare the package with the command."""

import subprocess
import time
from pathlib import Path

import anndata
import mudata
import pandas as pd

import polyome
import polyome_binary

REPOSITORY = Path(__file__).parents[2]
QUICK = {"train.steps": 10, "train.tune": False, "model.hidden": [8], "model.latent": 4, "threads": 1}
QUICK_FLAGS = [f"--set={key}={value}" for key, value in QUICK.items()]


class Cohort:
    """Each property is a fresh copy, which a test may change."""

    def __init__(self, folder):
        self.folder = folder

    @property
    def views(self):
        return {name: read(self.folder / f"{name}.tsv") for name in ("view1", "view2")}

    @property
    def view(self):
        return self.views["view1"]

    @property
    def clinical(self):
        return read(self.folder / "clinical.tsv")

    @property
    def edges(self):
        return pd.read_csv(self.folder / "view1_network.tsv", sep="\t")

    @property
    def mudata(self):
        with mudata.set_options(pull_on_update=False):
            data = mudata.MuData({name: anndata.AnnData(view) for name, view in self.views.items()})
        data.obs = self.clinical.loc[data.obs_names]
        return data

    @property
    def columns(self):
        return {"target": ["class", "number"], "survival": ("time", "event"), "covariate": "age", "split": "split"}

    @property
    def study(self):
        return {"clinical": self.clinical, "network": {"view1": self.edges}, **self.columns}

    @property
    def view_flags(self):
        return [f"--view={name}={self.folder}/{name}.tsv" for name in ("view1", "view2")]

    @property
    def flags(self):
        """The same as `views` and `study`."""
        files = [f"--clinical={self.folder}/clinical.tsv", f"--network=view1={self.folder}/view1_network.tsv"]
        columns = "--target class --target number --survival time,event --covariate age --split split".split()
        return [*self.view_flags, *files, *columns]


def command(*arguments):
    subprocess.run([polyome_binary.path(), *map(str, arguments)], check=True)


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def train(data, settings=None, **options):
    return polyome.train(data, settings=QUICK | (settings or {}), **options)


def tables(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.tsv")}


def assert_equal(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
