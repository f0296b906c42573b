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
from watch import per_step, running

REFERENCE = Path(__file__).parents[1] / "reference" / "mae.py"
TARGETS = {"f32": {"paper": 3.5, "wide": 4.0, "cohort": 4.0}, "bf16": dict.fromkeys(["paper", "wide", "cohort"], 2.5)}
BUSY_TARGET, PRODUCTS_TARGET = 3.0, 0.65


class Cohort:
    """A simulated cohort of one of the baseline's shapes."""

    def __init__(self, polyome: Path, folder: Path, shape: str, device: str, samples: int = 0) -> None:
        sizes = json.loads(run(sys.executable, REFERENCE, "shape", shape).output)
        self.polyome, self.folder, self.batch, self.device = polyome, folder, sizes["batch"], device
        features, density = (",".join(map(str, sizes[key])) for key in ("features", "density"))
        options = [f"--samples={samples or sizes['samples']}", f"--features={features}", f"--network-density={density}"]
        run(polyome, "simulate", *options, "--missing-views=0", "--out", folder)

    def command(self, precision: str, steps: int) -> list[object]:
        settings = {"precision": precision, "device": self.device, "split": "", "train.batch_size": self.batch}
        settings |= {"train.steps": steps, "train.tune": "false", "model.hidden": 128, "model.latent": 64}
        options = [f"--set={key}={value}" for key, value in settings.items()]
        return [self.polyome, "train", self.folder / "study.toml", *options, "--force", "--out", self.folder / "run"]

    def product_share(self) -> float:
        """Of a step, in the two large products."""
        with running([*self.command("f32", 1_000_000), "--set=checkpoint.every=1000000"]) as processes:
            metrics = per_step(processes)[0]
        return metrics["product_seconds_sum"] / metrics["seconds"]

    def step_seconds(self, precision: str, steps: int) -> float:
        run(*self.command(precision, steps))
        return float(json.loads((self.folder / "run/summary.json").read_text())["step_seconds"])

    def busy_slowdown(self) -> float:
        """How much longer the steps take beside one process that never rests."""
        alone = self.step_seconds("f32", 40)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return self.step_seconds("f32", 40) / alone
            finally:
                busy.kill()


def pytorch_seconds(shape: str, precision: str, compiled: bool, device: str, samples: int = 0) -> float:
    options = (
        [f"--device={device}", f"--samples={samples}"] + ["--bf16"] * (precision == "bf16") + ["--compile"] * compiled
    )
    return float(json.loads(run(sys.executable, REFERENCE, "time", shape, *options).output)["step_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--shapes", nargs="+", choices=TARGETS["f32"], default=list(TARGETS["f32"]))
    parser.add_argument("--precisions", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()

    print("| Shape | Precision | Eager, ms | Compiled, ms | Polyome, ms | Ratio | Target |\n" + "|---" * 7 + "|")
    slowdowns, shares = {}, {}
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
                ratio, target = min(eager, compiled) / ours, TARGETS[precision][shape]
                figures = f"{eager:.0f} | {compiled:.0f} | {ours:.1f} | {ratio:.2f}x"
                print(f"| {shape} | {precision} | {figures} | {target}x, {verdict(ratio >= target)} |", flush=True)
            slowdowns[shape], shares[shape] = cohort.busy_slowdown(), cohort.product_share()
    for shape, slowdown in slowdowns.items():
        result = f"at most {BUSY_TARGET}x, {verdict(slowdown <= BUSY_TARGET)}"
        print(f"Beside a busy process, a {shape} step takes {slowdown:.2f}x as long (target: {result})")
        share = shares[shape]
        print(
            f"The products take {share:.0%} of it (target: {PRODUCTS_TARGET:.0%}, {verdict(share >= PRODUCTS_TARGET)})"
        )


if __name__ == "__main__":
    main()
