"""The tests run the package from its sources, on the program that Cargo built or that POLYOME_BINARY names."""

import os
import tempfile

import pytest
from support import QUICK, REPOSITORY, Cohort, command

import polyome


def pytest_configure():
    os.environ.setdefault("POLYOME_BINARY", str(REPOSITORY / "target/release/polyome"))


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    command("simulate", "--samples=80", "--features=30,20", "--missing-cells=0.02", "--out", folder)
    return Cohort(folder)


@pytest.fixture(scope="session")
def run(cohort):
    return polyome.train(cohort.views, **cohort.study, settings=QUICK)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder
