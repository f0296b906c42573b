"""Times reading beside polars and pyarrow, and measures the memory of training on wide, packed and sparse cohorts."""

import argparse
import json
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from measure import run, verdict
from scipy.io import mmwrite
from scipy.sparse import coo_array

GB = 1e9
# Each prints the seconds from a path to typed columns, leaving out Python's start and the import.
PEERS = {
    "polars": "import polars as p; t = time.time(); p.read_csv(path, separator='\\t')",
    "pyarrow": "from pyarrow import csv; t = time.time(); "
    "csv.read_csv(path, csv.ReadOptions(block_size=64 << 20), csv.ParseOptions(delimiter='\\t'))",
}


def simulate(polyome: Path, folder: Path, samples: int, features: int) -> Path:
    sizes = [f"--samples={samples}", f"--features={features}"]
    run(polyome, "simulate", *sizes, "--missing-views=0", "--force", "--out", folder)
    return folder / "study.toml"


def loading(polyome: Path, folder: Path) -> None:
    """`check` as a whole process, which also starts libtorch and fits the preprocessing."""
    print("| Lines x columns | Samples in | polars, s | pyarrow, s | Polyome, s | Peak over f32 matrix | Targets |")
    print("|---" * 7 + "|")
    for lines, columns in [(8_000, 20_000), (160_000, 1_000)]:
        path = simulate(polyome, folder, lines, columns).with_name("view1.tsv")
        scripts = [f"import time; path = {str(path)!r}; {read}; print(time.time() - t)" for read in PEERS.values()]
        peers = [min(float(run(sys.executable, "-c", script).output) for _ in range(2)) for script in scripts]
        for side in ("rows", "columns"):
            command = [polyome, "check", f"--view=view={path}", f"--set=views.view.samples={side}"]
            ours = min((run(*command) for _ in range(2)), key=lambda measured: measured.seconds)
            ratio = ours.peak_bytes / (4 * lines * columns)
            targets = f"time {verdict(ours.seconds <= min(peers))}, memory {verdict(ratio < 1.5)}"
            figures = " | ".join(f"{figure:.2f}" for figure in [*peers, ours.seconds, ratio])
            print(f"| {lines} x {columns}, {path.stat().st_size / GB:.2f} GB | {side} | {figures} | {targets} |")


def network(polyome: Path, folder: Path) -> None:
    study, generator = simulate(polyome, folder, 20, 20_000), random.Random(0)
    ids = [f"9606.ENSP{number:011}" for number in range(20_000)]
    (folder / "aliases.tsv").write_text("".join(f"{id_}\tview1_f{number:05}\n" for number, id_ in enumerate(ids, 1)))
    with (folder / "links.txt").open("w") as links:
        links.write("protein1 protein2 combined_score\n")
        for first in ids:
            links.writelines(
                f"{first} {other} {generator.randrange(150, 1000)}\n" for other in generator.sample(ids, 650)
            )
    files = [f"--network=view1={folder}/links.txt", f"--set=views.view1.aliases={folder}/aliases.tsv"]
    print(f"13 million STRING links, through aliases: {run(polyome, 'check', study, *files).seconds:.1f} s")


def wide(polyome: Path, folder: Path) -> None:
    """With tuning. Fewer steps than the default take less time and the same memory."""
    study = simulate(polyome, folder, 1_000, 50_000)
    peak = run(polyome, "train", study, "--set=train.steps=20", "--out", folder / "run").peak_bytes / GB
    print(f"1,000 x 50,000 trains in {peak:.2f} GB (target: under 1.5, {verdict(peak < 1.5)})")


def packed(polyome: Path, folder: Path) -> None:
    """Needs 22 GB of disk."""
    print("| Samples x 20,000 | pack, s | pack, GB | Epoch, s | Per 10,000 samples | train, s | train, GB | Target |")
    print("|---" * 8 + "|")
    for samples in (10_000, 30_000, 100_000):
        pack = run(polyome, "pack", simulate(polyome, folder, samples, 20_000), "--force", "--out", folder / "packed")
        (folder / "view1.tsv").unlink()
        steps = samples // 256
        settings = [
            "--set=split=",
            f"--set=train.steps={steps}",
            "--set=train.batch_size=256",
            "--set=train.tune=false",
        ]
        train = run(polyome, "train", folder / "packed/study.toml", *settings, "--force", "--out", folder / "run")
        epoch = steps * json.loads((folder / "run/summary.json").read_text())["step_seconds"]
        memory = train.anonymous_bytes / GB
        figures = [pack.seconds, pack.anonymous_bytes / GB, epoch, epoch * 10_000 / samples, train.seconds, memory]
        print(
            f"| {samples} | {' | '.join(f'{figure:.2f}' for figure in figures)} | under 2 GB, {verdict(memory < 2)} |"
        )


def write_counts(folder: Path, samples: int, features: int, density: float) -> None:
    """A 10x folder of three kinds of cells, and a clinical table with each cell's kind."""
    generator = np.random.default_rng(0)
    rates = generator.lognormal(0, 1, features) * generator.lognormal(0, 0.3, (3, features))
    shares = np.minimum(rates * density / rates.mean(), 1)
    found = [np.flatnonzero(generator.random(features) < shares[cell % 3]) for cell in range(samples)]
    genes = np.concatenate(found)
    cells = np.repeat(np.arange(samples), [len(own) for own in found])
    counts = coo_array((generator.geometric(0.4, len(genes)), (genes, cells)), shape=(features, samples))
    (folder / "counts").mkdir()
    mmwrite(folder / "counts/matrix.mtx", counts)
    (folder / "counts/features.tsv").write_text("".join(f"g{gene}\n" for gene in range(features)))
    (folder / "counts/barcodes.tsv").write_text("".join(f"c{cell}\n" for cell in range(samples)))
    kinds = "".join(f"c{cell}\tk{cell % 3}\n" for cell in range(samples))
    (folder / "clinical.tsv").write_text(f"sample\tkind\n{kinds}")


def sparse(polyome: Path, folder: Path) -> None:
    """50,000 x 20,000 counts, of which 3% are not zero, with tuning."""
    # In a process of its own, because a child's peak starts at its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_counts, folder, 50_000, 20_000, 0.03).result()
    study = [f"--view=rna={folder}/counts", f"--clinical={folder}/clinical.tsv", "--target=kind"]
    run(polyome, "pack", *study, "--out", folder / "packed")
    print("| Read from | Files, GB | train, s | Peak, GB | Under 1 GB |\n" + "|---" * 5 + "|")
    for name, given in [("counts", study), ("packed", [f"{folder}/packed/study.toml"])]:
        train = run(polyome, "train", *given, "--set=train.steps=100", "--force", "--out", folder / "run")
        size, peak = sum(path.stat().st_size for path in (folder / name).iterdir()) / GB, train.peak_bytes / GB
        print(f"| {name} | {size:.2f} | {train.seconds:.0f} | {peak:.2f} | {verdict(peak < 1)} |")


def estimate(polyome: Path, folder: Path) -> None:
    """The memory that `check` announces, beside the peak of `train`. Few steps need as much as many."""
    top, untuned = "--set=views.view1.top_variance=5000", "--set=train.tune=false"
    shapes = [
        (500, 3_000, 3, ""),
        (2_400, 2_000, 40, ""),
        (1_000, 50_000, 3, ""),
        (1_000, 50_000, 3, untuned),
        (20_000, 200, 200, ""),
        (20_000, 200, 200, untuned),
        (50_000, 2_000, 3, ""),
        (300, 450_000, 3, top),
    ]
    print("| Samples x features | Classes | Setting | Estimate, GB | Peak, GB | Within 30% |\n" + "|---" * 6 + "|")
    for samples, features, classes, setting in shapes:
        study = simulate(polyome, folder, samples, features)
        ids = [line.split("\t")[0] for line in (folder / "clinical.tsv").read_text().splitlines()[1:]]
        labels = "".join(f"{id_}\tc{number % classes}\n" for number, id_ in enumerate(ids))
        (folder / "classes.tsv").write_text(f"sample\tclass\n{labels}")
        flags = [f"--clinical={folder}/classes.tsv", "--set=split=", "--set=train.steps=4", *setting.split(), "--force"]
        run(polyome, "check", study, *flags, "--out", folder / "check")
        expected = json.loads((folder / "check/summary.json").read_text())["memory_bytes"] / GB
        peak = run(polyome, "train", study, *flags, "--out", folder / "run").peak_bytes / GB
        figures = f"{expected:.2f} | {peak:.2f} | {verdict(abs(expected / peak - 1) <= 0.3)}"
        print(f"| {samples} x {features} | {classes} | {setting.removeprefix('--set=')} | {figures} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (loading, network, wide, packed, sparse, estimate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](args.polyome, Path(folder))
        print(flush=True)


if __name__ == "__main__":
    main()
