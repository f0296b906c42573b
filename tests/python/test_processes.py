"""The program never outlives its caller, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import REPOSITORY, train, wait_for

import polyome_binary

ENDLESS = """
import numpy, polyome
values = numpy.random.default_rng(0).normal(size=(50, 10))
polyome.train(values, settings={{"train.steps": 10**7, "train.tune": False, "threads": 1}}, **{options})
"""


def processes_in(folder):
    """Those that work in it, as only the program's do."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [int(process.name)] if (process / "cwd").readlink().is_relative_to(folder) else []
    return found


@pytest.fixture
def start(scratch):
    callers = []

    def start(**options):
        command = [sys.executable, "-c", ENDLESS.format(options=options)]
        environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "crates/python")}
        callers.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        assert any("samples" in line for line in callers[-1].stderr)
        return callers[-1]

    yield start
    for caller in callers:
        caller.kill()
        caller.communicate()


@pytest.mark.parametrize("replicas", [None, 1])
def test_ctrl_c_stops_everything_before_it_returns(start, scratch, replicas):
    caller = start(replicas=replicas)
    assert processes_in(scratch)
    caller.send_signal(signal.SIGINT)
    assert caller.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
    assert not processes_in(scratch) and not list(scratch.iterdir())


def test_the_program_dies_with_the_interpreter(start, scratch):
    start(replicas=1).kill()
    wait_for(lambda: not processes_in(scratch) and not list(scratch.iterdir()))


def test_a_run_with_a_folder_continues_after_ctrl_c(start, tmp_path):
    caller = start(out=str(tmp_path / "run"))
    assert any(" of 10000000" in line for line in caller.stderr)
    caller.send_signal(signal.SIGINT)
    caller.communicate(timeout=30)
    assert any("continu" in line for line in start(out=str(tmp_path / "run")).stderr)


def test_a_killed_program_is_reported(start, scratch):
    caller = start()
    os.kill(*processes_in(scratch), signal.SIGKILL)
    assert "PolyomeError: The run was killed" in caller.communicate(timeout=30)[1]


def test_data_is_not_on_disk_and_only_its_owner_can_reach_it(start, scratch):
    start()
    [workspace] = scratch.iterdir()
    [program] = processes_in(scratch)
    view = Path(str((workspace / "view data").readlink()).replace("self", str(program)))
    assert str(view.readlink()).startswith("/memfd:")
    assert view.stat().st_mode & 0o077 == workspace.stat().st_mode & 0o077 == 0


def test_a_call_keeps_no_file_open(cohort):
    before = os.listdir("/proc/self/fd")
    train(cohort.views, **cohort.study)
    assert os.listdir("/proc/self/fd") == before


def test_only_a_libtorch_of_the_program_s_version_stays_on_the_library_path(cohort, tmp_path, monkeypatch):
    linked = subprocess.check_output(["ldd", polyome_binary.path()], text=True)
    own = next(os.path.dirname(word) for word in linked.split() if word.endswith("/libtorch_cpu.so"))
    foreign = tmp_path / "torch/lib"
    foreign.mkdir(parents=True)
    (foreign / "libtorch_cpu.so").write_text("of another version")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{foreign}:{tmp_path}:{own}")
    assert polyome_binary.environment()["LD_LIBRARY_PATH"] == f"{tmp_path}:{own}"
    assert len(train(cohort.view).embeddings) > 0
