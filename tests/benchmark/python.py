"""Measures the Python package: the time and memory of handing a view over, and each call beside its command."""

import argparse
import os
import re
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import run, verdict
from scipy import sparse

sys.path.insert(0, str(Path(__file__).parents[2] / "crates/python"))

import polyome
from polyome._console import Console
from polyome._handover import Handover
from polyome._labels import Labels
from polyome._workspace import Workspace

ROWS, COLUMNS = 5_000, 20_000
FORMS: dict[str, Callable[[Any], Any]] = {
    "float64, C order": lambda values: pd.DataFrame(values, copy=False),
    "float64, Fortran order": lambda values: pd.DataFrame(np.asfortranarray(values), copy=False),
    "float32, C order": lambda values: pd.DataFrame(values.astype("f4"), copy=False),
    "float32, Fortran order": lambda values: pd.DataFrame(values.astype("f4", order="F"), copy=False),
    "float64, float32 and int64": lambda values: pd.concat(
        [pd.DataFrame(values[:, start::3].astype(kind)) for start, kind in enumerate(["f8", "f4", "i8"])],
        axis=1,
        ignore_index=True,
    ),
    "float64, an array for each column": lambda values: pd.DataFrame(dict(enumerate(values.T.copy())), copy=False),
    "Float64, which is nullable": lambda values: pd.DataFrame(values, copy=False).astype("Float64"),
    "CSR, 5% filled": lambda values: sparse.csr_matrix(values * (values < 0.05)),
    "CSC, 5% filled": lambda values: sparse.csc_matrix(values * (values < 0.05)),
}


def best_seconds(*works: Callable[[], object]) -> list[float]:
    """They take turns, so that a busy moment slows them alike: five times, or until half a minute is over."""
    rounds: list[list[float]] = []
    while len(rounds) < 5 and sum(map(sum, rounds)) < 30:
        rounds.append([timeit.timeit(work, number=1) for work in works])
    return [min(times) for times in zip(*rounds, strict=True)]


def memory_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def hand_over(form: str) -> str:
    view = FORMS[form](np.random.default_rng(0).random((ROWS, COLUMNS)))

    def write() -> None:
        with Workspace() as workspace:
            Handover(workspace, Console(quiet=True), Labels(), is_scratch=True).with_paths({"views.x.file": view})

    # This resets the peak, which counts the shared file too, since all of it is mapped while it is filled.
    Path("/proc/self/clear_refs").write_text("5")
    before = memory_bytes("VmRSS")
    [seconds] = best_seconds(write)
    copies = (memory_bytes("VmHWM") - before) / (4 * ROWS * COLUMNS)
    return f"| {form} | {seconds:.2f} s (target: 1, {verdict(seconds < 1)}) | {copies:.2f} |"


def calls(binary: Path, folder: Path, samples: int, features: int) -> None:
    """The command reads packed files, which is its fastest way."""
    run(binary, "simulate", f"--samples={samples}", f"--features={features},{features}", "--out", folder)
    run(binary, "pack", folder / "study.toml", "--out", folder / "packed")
    views = {name: pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0) for name in ("view1", "view2")}
    settings = {"train.tune": False, "train.steps": 20}
    study: Any = {"clinical": pd.read_csv(folder / "clinical.tsv", sep="\t"), "target": "class", "settings": settings}
    files = [f"--view={name}={folder}/packed/{name}.polyome" for name in views]
    flags = [*files, f"--clinical={folder}/clinical.tsv", "--target=class"]
    flags += [f"--set={key}={value}" for key, value in settings.items()]
    model, ranks = polyome.train(views, quiet=True, **study), dict.fromkeys(["joint", *views], 2)
    pairs: dict[str, tuple[Callable[..., object], list[object]]] = {
        "train": (partial(polyome.train, views, **study), [*flags]),
        "predict": (partial(model.predict, views), [folder / "train", *files]),
        "explain": (partial(model.explain, refits=0), [folder / "train", "--refits=0"]),
        "cv": (partial(polyome.cross_validate, views, folds=2, **study), [*flags, "--folds=2"]),
        "jive": (partial(polyome.jive, views, rank=ranks), [*files, *(f"--rank={part}=2" for part in ranks)]),
        "factor": (partial(polyome.factor, views, rank=2), [*files, "--rank=2"]),
    }
    for name, (call, arguments) in pairs.items():
        on_files = partial(run, binary, name, *arguments, "--force", "--out", folder / name)
        command, python = best_seconds(on_files, partial(call, quiet=True))
        print(f"| {samples:,} x {2 * features:,} | {name} | {command:.2f} s | {python:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--small", action="store_true", help="skip the calls on the large cohort")
    args = parser.parse_args()
    warnings.simplefilter("ignore", polyome.PolyomeWarning)
    os.environ["POLYOME_BINARY"] = str(args.polyome)
    print(f"| {ROWS:,} x {COLUMNS:,} values | Hand-off | Added memory, in f32 copies |\n|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        print(*fresh_processes.map(hand_over, FORMS), sep="\n")
    print("\n| Cohort | Call | Command | Python |\n|---|---|---|---|")
    for samples, features in [(200, 250), (ROWS, COLUMNS // 2)][: 1 if args.small else 2]:
        with tempfile.TemporaryDirectory() as folder:
            calls(args.polyome, Path(folder), samples, features)


if __name__ == "__main__":
    main()
