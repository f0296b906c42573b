"""Times every command as a whole process, with its peak memory, on a cohort and one ten times as tall.

Each is beside a script that does the same with polars, NumPy, PyTorch or scikit-learn (tests/reference).
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import Measured, run, verdict

REFERENCE = Path(__file__).parents[1] / "reference"
SAMPLES, FEATURES, STEPS, RANK = 450, "1900,700", 100, 12
PEER_SECONDS = 60
NAMES = ["check", "pack", "train", "tuned", "predict", "cv", "explain", "jive", "pca", "nmf"]
COMPLETE_ONLY = ["jive", "pca", "nmf"]


def make_cohort(polyome: Path, folder: Path, samples: int, missing: float) -> None:
    sizes = [f"--samples={samples}", f"--features={FEATURES}", f"--missing-cells={missing}", "--missing-views=0"]
    run(polyome, "simulate", *sizes, "--seed=8", "--out", folder)
    (folder / "positive").mkdir()
    for name in ("view1.tsv", "view2.tsv", "clinical.tsv"):
        (folder / "positive" / name).write_text((folder / name).read_text().replace("-", ""))


def command_lines(polyome: Path, folder: Path, name: str) -> tuple[list[object], list[object] | None]:
    """Ours, and the peer's if it can do the same."""
    data = folder / "positive" if name == "nmf" else folder
    views = [f"--view=view{number}={data}/view{number}.tsv" for number in (1, 2)]
    study = [*views, f"--clinical={folder}/clinical.tsv", "--target=class"]
    untuned = ["--set=train.tune=false", f"--set=train.steps={STEPS}"]
    ours: dict[str, list[object]] = {
        "check": ["check", *study],
        "pack": ["pack", *study],
        "train": ["train", *study, *untuned],
        "tuned": ["train", *study],
        "predict": ["predict", folder / "train", *views],
        "cv": ["cv", *study, *untuned, "--folds=3"],
        "explain": ["explain", folder / "train", "--refits=0"],
        "jive": ["jive", *views, "--rank=joint=3", "--rank=view1=4", "--rank=view2=4"],
        "pca": ["factor", *views, f"--rank={RANK}"],
        "nmf": ["factor", *views, "--method=nmf", f"--rank={RANK}"],
    }
    peer: list[object] = [
        REFERENCE / "commands.py",
        name,
        data,
        folder / "peer",
        RANK if name in COMPLETE_ONLY else STEPS,
    ]
    if name == "jive":
        peer = [REFERENCE / "jive.py", data / "view1.tsv", data / "view2.tsv", "--ranks=3,4,4"]
    line = [polyome, *ours[name], "--force", "--out", folder / name]
    return line, None if name == "tuned" else [sys.executable, *peer]


def quickest(line: list[object], most_seconds: float = float("inf")) -> Measured:
    first = run(*line, most_seconds=most_seconds)
    return first if first.seconds > 3 else min(first, run(*line), key=lambda measured: measured.seconds)


def cell(measured: Measured | None) -> str:
    if measured and not measured.peak_bytes:
        return f"over {PEER_SECONDS} s"
    return f"{measured.seconds:.2f} s, {measured.peak_bytes / 1e6:.0f} MB" if measured else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--commands", nargs="+", choices=NAMES, default=NAMES, help="predict and explain need train")
    parser.add_argument("--missing", nargs="+", type=float, default=[0.0, 0.3], help="shares of missing cells")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()

    print(
        "| Command | Missing | Small | Peer | Large | Peer | Least lead | Growth in time, memory |\n" + "|---" * 8 + "|"
    )
    is_ahead, is_linear = True, True
    for missing in args.missing:
        with tempfile.TemporaryDirectory() as temporary:
            folders = [Path(temporary) / size for size in ("small", "large")]
            for folder, samples in zip(folders, (SAMPLES, 10 * SAMPLES), strict=True):
                make_cohort(args.polyome, folder, samples, missing)
            for name in args.commands:
                has_peer = not args.no_peers and not (missing and name in COMPLETE_ONLY)
                lines = [command_lines(args.polyome, folder, name) for folder in folders]
                pairs = [
                    (quickest(ours), quickest(peer, PEER_SECONDS) if peer and has_peer else None)
                    for ours, peer in lines
                ]
                leads = [peer.seconds / ours.seconds for ours, peer in pairs if peer]
                (small, _), (large, _) = pairs
                growth = (large.seconds / small.seconds, large.peak_bytes / small.peak_bytes)
                is_ahead, is_linear = is_ahead and min(leads, default=1) >= 1, is_linear and max(growth) <= 12
                cells = [cell(measured) for pair in pairs for measured in pair]
                cells += [f"{min(leads):.1f}x" if leads else "", "{:.1f}x, {:.1f}x".format(*growth)]
                print(f"| {name} | {missing:.0%} | {' | '.join(cells)} |", flush=True)
    print(f"\nNo command is slower than its peer: {verdict(is_ahead)}. Growth is at most 12x: {verdict(is_linear)}")


if __name__ == "__main__":
    main()
