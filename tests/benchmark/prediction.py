"""Cross-validates the defaults on public cohorts, and prints them beside the baselines.

The last column is scikit-learn's or scikit-survival's tuned ridge model on the first repeat's folds, beside `linear`.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import run, verdict

REFERENCE = Path(__file__).parents[1] / "reference" / "linear.py"
BRCA, LGG = ["mrna", "cnv", "mutation", "protein"], ["mrna", "cnv", "mutation", "mirna", "protein"]


class Task(NamedTuple):
    cohort: str
    views: list[str]
    target: str
    covariates: tuple[str, ...] = ()

    def options(self, data: Path) -> list[str]:
        folder = data / self.cohort
        files = [f"--view={view}={folder}/{view}.tsv.gz" for view in self.views]
        target = f"--survival={self.target}_days,{self.target}" if self.covariates else f"--target={self.target}"
        return [*files, f"--clinical={folder}/clinical.tsv", target, *(f"--covariate={c}" for c in self.covariates)]


TASKS = [
    Task("rosmap", ["mrna", "methylation", "mirna"], "diagnosis"),
    Task("breast_mixomics", ["mrna", "mirna", "protein"], "subtype"),
    Task("cll", ["drugs", "mutations"], "IGHV"),
    Task("tcga_brca", BRCA, "subtype"),
    Task("tcga_brca", BRCA, "os", ("age", "stage")),
    Task("tcga_brca", BRCA, "pfi", ("age", "stage")),
    Task("tcga_lgg", LGG, "grade"),
    Task("tcga_lgg", LGG, "os", ("age", "grade")),
    Task("tcga_lgg", LGG, "pfi", ("age", "grade")),
]


def beside_peer(task: Task, data: Path, out: Path, score: str) -> str:
    peer = json.loads(run(sys.executable, REFERENCE, *task.options(data), f"--folds={out}/predictions.tsv").output)
    rows = [line.split("\t") for line in (out / "scores.tsv").read_text().splitlines()]
    ours = statistics.mean(float(row[5]) for row in rows if (row[1], row[2], row[4]) == ("linear", "1", score))
    return f"{peer[score]:.3f} / {ours:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="a folder of cohorts, as COHORT/VIEW.tsv.gz")
    parser.add_argument("--out", type=Path, help="keeps the runs, and reuses those that are there")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()

    columns = "Task | Score | mae | autoencoder | linear | covariates | Lead over the better baseline"
    print(f"| {columns} | Accuracy | Log loss, mae / linear | Peer / linear |\n" + "|---" * 10 + "|")
    leads, log_losses = [], []
    with tempfile.TemporaryDirectory() as temporary:
        for task in TASKS:
            out = (args.out or Path(temporary)) / f"{task.cohort}-{task.target}"
            if not (out / "summary.json").exists():
                run(args.polyome, "cv", *task.options(args.data), "--repeats=3", "--out", out)
            summary, score = json.loads((out / "summary.json").read_text()), "c_index" if task.covariates else "auc"
            found = summary["metrics"][task.target]
            baselines = {name: found[name][score] for name in ("linear", "covariates") if name in found}
            lead = summary["differences"][task.target][f"mae - {max(baselines, key=baselines.__getitem__)}"][score]
            leads.append(lead)
            methods = ("mae", "autoencoder", "linear", "covariates")
            cells = [f"{found[name][score]:.3f}" if name in found else "" for name in methods]
            cells.append("{mean:+.3f} [{low:+.3f}, {high:+.3f}]".format(**lead))
            if task.covariates:
                cells += ["", ""]
            else:
                ours, theirs = (found[name]["log_loss"] for name in ("mae", "linear"))
                cells += [f"{found['mae']['accuracy']:.3f}", f"{ours:.3f} / {theirs:.3f}"]
                log_losses.append(ours - theirs)
            cells.append("" if args.no_peer else beside_peer(task, args.data, out, score))
            print(f"| {task.cohort} {task.target} | {score} | {' | '.join(cells)} |", flush=True)

    mean, log_loss = statistics.mean(lead["mean"] for lead in leads), statistics.mean(log_losses)
    is_never_behind = all(lead["high"] >= 0 and lead["mean"] >= -0.03 for lead in leads)
    print(f"\nNo interval below zero, and no loss over 0.03: {verdict(is_never_behind)}")
    print(
        f"Mean lead {mean:+.4f}: {verdict(mean > 0)}. Log loss less linear's {log_loss:+.4f}: {verdict(log_loss <= 0)}"
    )


if __name__ == "__main__":
    main()
