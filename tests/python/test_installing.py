"""Each way of installing gives a package and a command that work outside the checkout. The program is not rebuilt."""

import os
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY

pytestmark = pytest.mark.installing

USE = """
import importlib.resources, numpy, pandas, polyome
view = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(40, 10)), ["NA", "007", *range(100, 138)])
run = polyome.train(view, settings={"train.tune": False, "model.latent": 4}, quiet=True)
assert set(run.embeddings.index) == set(view.index)
print(polyome.__version__, run.embeddings.shape, (importlib.resources.files(polyome) / "py.typed").is_file())
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """It gets the newest NumPy and pandas, and nothing else."""
    folder = tmp_path_factory.mktemp("environment")
    output(sys.executable, "-m", "venv", folder)
    yield folder
    shutil.rmtree(folder)


def wheel(pip, folder):
    output(pip, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    [built] = folder.glob("polyome-*-py3-none-linux_x86_64.whl")
    return built


SOURCES = {"checkout": lambda *_: REPOSITORY, "wheel": wheel, "git": lambda *_: f"git+file://{REPOSITORY}"}


@pytest.mark.parametrize("source", SOURCES)
def test_installing(environment, tmp_path, monkeypatch, source):
    pip, python, command = (environment / "bin" / name for name in ("pip", "python", "polyome"))
    (tmp_path / "libtorch_cpu.so").write_text("of another version")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    output(pip, "uninstall", "--yes", "--quiet", "polyome")
    output(pip, "install", "--no-cache-dir", SOURCES[source](pip, tmp_path))

    elsewhere = {"cwd": tmp_path, "env": {"PATH": os.defpath, "LD_LIBRARY_PATH": str(tmp_path)}}
    version = output(command, "--version", **elsewhere).split()[1]
    assert output(python, "-c", USE, **elsewhere) == f"{version} (40, 4) True\n"
    [program] = environment.glob("lib/*/site-packages/polyome_binary/bundle/bin/polyome")
    assert f"libtorch_cpu.so => {environment}/" in output("ldd", program, env={"PATH": os.defpath})
