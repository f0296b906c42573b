"""Times `polyome jive` beside plain NumPy on a real cohort, on a wide and a tall one, and streamed."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import Measured, run, verdict

REFERENCE = Path(__file__).parents[1] / "reference" / "jive.py"
VIEWS = {"expression": 27, "methylation": 26, "mirna": 25}


def fit(polyome: Path, folder: Path, *options: object) -> tuple[Measured, str]:
    measured = run(polyome, "jive", *options, "--force", "--out", folder / "run")
    summary = json.loads((folder / "run/summary.json").read_text())
    ranks = [summary["ranks"]["joint"], *summary["ranks"]["individual"].values()]
    residual = sum(view["residual"] for view in summary["variance"].values())
    return measured, f"ranks {ranks}, residual {residual:.5f}, converged {summary['converged']}"


def beside_numpy(polyome: Path, folder: Path, cohort: Path) -> None:
    files = {name: cohort / f"{name}.tsv.gz" for name in VIEWS}
    views = [f"--view={name}={file}" for name, file in files.items()]
    given = ["--rank=joint=2", *(f"--rank={name}={rank}" for name, rank in VIEWS.items())]
    cases = [("given", given, ["--ranks=2,27,26,25"], 3.5, 3), ("permutation", [], [], 12.0, 1)]
    for name, our_options, their_options, target, repeats in cases:
        theirs = min(run(sys.executable, REFERENCE, *files.values(), *their_options).seconds for _ in range(repeats))
        ours, result = min((fit(polyome, folder, *views, *our_options) for _ in range(3)), key=lambda r: r[0].seconds)
        ratio = theirs / ours.seconds
        times = f"NumPy {theirs:.2f} s, Polyome {ours.seconds:.2f} s: {ratio:.1f}x"
        print(f"{name} ranks: {times} (target: {target}x, {verdict(ratio >= target)}); {result}", flush=True)


def simulated(polyome: Path, folder: Path) -> None:
    def study(samples: int, features: str) -> Path:
        sizes = [f"--samples={samples}", f"--features={features}", "--missing-views=0"]
        run(polyome, "simulate", *sizes, "--force", "--out", folder)
        return folder / "study.toml"

    wide, result = fit(polyome, folder, study(348, "17814,21986,655"))
    print(f"348 x 40,455, permutation ranks: {wide.seconds:.1f} s (target: 30, {verdict(wide.seconds < 30)}); {result}")
    ranks = ["--rank=joint=3", *(f"--rank=view{number}=2" for number in (1, 2, 3))]
    tall, result = fit(polyome, folder, study(50_000, "1000,1000,1000"), *ranks)
    ratio = tall.peak_bytes / (4 * 50_000 * 3_000)
    print(
        f"50,000 x 3,000: {tall.seconds:.1f} s, {ratio:.2f}x the f32 data (target: 2x, {verdict(ratio < 2)}); {result}"
    )


def streamed(polyome: Path, folder: Path) -> None:
    ranks = ["--rank=joint=3", "--rank=view1=2", "--rank=view2=2"]
    for samples, features, missing in [(1500, "30000,3000", 0), (1500, "30000,3000", 0.1), (25_000, "1500,500", 0)]:
        sizes = [f"--samples={samples}", f"--features={features}", f"--missing-views={missing}"]
        run(polyome, "simulate", *sizes, "--force", "--out", folder / "text")
        run(polyome, "pack", folder / "text/study.toml", "--force", "--out", folder / "packed")
        for streaming in ("never", "always"):
            measured, result = fit(
                polyome, folder, folder / "packed/study.toml", *ranks, f"--set=data.streaming={streaming}"
            )
            cost = f"{measured.seconds:.1f} s, {measured.anonymous_bytes / 1e6:.0f} MB"
            print(f"{samples} x {features}, {missing:.0%} missing views, streaming {streaming}: {cost}; {result}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--brca", type=Path, help="a folder with the three views of r.jive's BRCA data, as NAME.tsv.gz")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.brca:
            beside_numpy(args.polyome, Path(folder), args.brca)
        simulated(args.polyome, Path(folder))
        streamed(args.polyome, Path(folder))


if __name__ == "__main__":
    main()
