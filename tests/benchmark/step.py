"""Times a training step of `polyome train` beside plain PyTorch, on the same cores, and prints the ratios.

Both train all four terms with hidden 128, latent 64 and AdamW. Polyome keeps its default noise, feature weighting
and view dropout, which the baseline does not pay for. Each figure is the best of several rounds' median steps, and
the rounds alternate between the programs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import run, verdict

REFERENCE = Path(__file__).parents[1] / "reference" / "mae.py"
TARGETS = {"f32": 3.0, "bf16": 2.5}
BUSY_TARGET = 3.0


class Cohort:
    """A simulated cohort of one of the baseline's shapes."""

    def __init__(self, polyome: Path, folder: Path, shape: str, device: str) -> None:
        sizes = json.loads(run(sys.executable, REFERENCE, "shape", shape).output)
        self.polyome, self.folder, self.batch, self.device = polyome, folder, sizes["batch"], device
        features, density = (",".join(map(str, sizes[key])) for key in ("features", "density"))
        options = [f"--samples={sizes['samples']}", f"--features={features}", f"--network-density={density}"]
        run(polyome, "simulate", *options, "--missing-views=0", "--out", folder)

    def step_seconds(self, precision: str, steps: int) -> float:
        settings = {"precision": precision, "device": self.device, "split": "", "train.batch_size": self.batch}
        settings |= {"train.steps": steps, "train.tune": "false", "model.hidden": 128, "model.latent": 64}
        options = [f"--set={key}={value}" for key, value in settings.items()]
        run(self.polyome, "train", self.folder / "study.toml", *options, "--force", "--out", self.folder / "run")
        return float(json.loads((self.folder / "run/summary.json").read_text())["step_seconds"])

    def busy_slowdown(self) -> float:
        """How much longer the steps take beside one process that never rests."""
        alone = self.step_seconds("f32", 40)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return self.step_seconds("f32", 40) / alone
            finally:
                busy.kill()


def pytorch_seconds(shape: str, precision: str, compiled: bool, device: str) -> float:
    options = ["--device", device] + ["--bf16"] * (precision == "bf16") + ["--compile"] * compiled
    return float(json.loads(run(sys.executable, REFERENCE, "time", shape, *options).output)["step_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--shapes", nargs="+", default=["paper", "wide", "cohort"])
    parser.add_argument("--precisions", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()

    print("| Shape | Precision | Eager, ms | Compiled, ms | Polyome, ms | Ratio | Target |\n" + "|---" * 7 + "|")
    slowdowns = {}
    for shape in args.shapes:
        with tempfile.TemporaryDirectory() as folder:
            cohort = Cohort(args.polyome, Path(folder), shape, args.device)
            for precision in args.precisions:
                rounds = [
                    [pytorch_seconds(shape, precision, compiled, args.device) for compiled in (False, True)]
                    + [cohort.step_seconds(precision, 40)]
                    for _ in range(args.rounds)
                ]
                eager, compiled, ours = (1e3 * min(times) for times in zip(*rounds, strict=True))
                ratio, target = min(eager, compiled) / ours, TARGETS[precision]
                figures = f"{eager:.0f} | {compiled:.0f} | {ours:.1f} | {ratio:.2f}x"
                print(f"| {shape} | {precision} | {figures} | {target}x, {verdict(ratio >= target)} |", flush=True)
            slowdowns[shape] = cohort.busy_slowdown()
    for shape, slowdown in slowdowns.items():
        result = f"at most {BUSY_TARGET}x, {verdict(slowdown <= BUSY_TARGET)}"
        print(f"Beside a busy process, a {shape} step takes {slowdown:.2f}x as long (target: {result})")


if __name__ == "__main__":
    main()
