"""Measures `explain`: its imputation beside scikit-learn's, and its memory and report with 100,000 samples."""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import run, verdict

REFERENCE = Path(__file__).parents[1] / "reference" / "imputation.py"
COHORTS = {"rosmap": ["mrna", "methylation", "mirna"], "tcga_lgg": ["mrna", "mirna", "protein"]}


def imputation(polyome: Path, folder: Path, data: Path) -> None:
    print("| Cohort | View | Hidden | Means | KNNImputer | Polyome |\n" + "|---" * 6 + "|")
    for cohort, views in COHORTS.items():
        run(sys.executable, REFERENCE, "hide", data / cohort, folder, *views)
        run(polyome, "train", *(f"--view={v}={folder}/{v}.tsv" for v in views), "--force", "--out", folder / "run")
        run(polyome, "explain", folder / "run", "--force", "--out", folder / "explained")
        print(run(sys.executable, REFERENCE, "score", data / cohort, folder, *views).output, end="", flush=True)


def biobank(polyome: Path, folder: Path) -> None:
    run(polyome, "simulate", "--samples=100000", "--features=150,100,50", "--out", folder)
    quick = ["--set=train.tune=false", "--set=train.steps=500"]
    run(polyome, "train", folder / "study.toml", *quick, "--force", "--out", folder / "run")
    explained = run(polyome, "explain", folder / "run", "--refits=0", "--force", "--out", folder / "explained")
    memory, page = explained.peak_bytes / 1e9, max(path.stat().st_size for path in folder.glob("*/report.html")) / 1e6
    print(f"100,000 samples, 3 views: {explained.seconds:.0f} s, {memory:.2f} GB (target: 2, {verdict(memory < 2)})")
    print(f"The larger report has {page:.1f} MB (target: 10, {verdict(page < 10)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--data", type=Path, help="a folder of cohorts, as COHORT/VIEW.tsv.gz")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.data:
            imputation(args.polyome, Path(folder), args.data)
        biobank(args.polyome, Path(folder))


if __name__ == "__main__":
    main()
