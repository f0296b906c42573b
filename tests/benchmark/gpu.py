"""On a GPU host that has PyTorch 2.11 and no Rust: checks CUDA against the CPU, and times it beside PyTorch.

Copy the repository and a release binary there, and run this with that PyTorch's Python. It ends within 8 minutes.
"""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import run, verdict
from step import Cohort, pytorch_seconds

DEADLINE_SECONDS, TARGET = 465, 2.0
# A step's cost does not depend on the rows outside its batch, and more would take minutes to write and read.
TIMED_SAMPLES = 8192
TASK = ["--target=class", "--survival=time,event", "--covariate=age", "--set=model.hidden=32", "--set=model.latent=8"]


class Checks:
    """Each returns the greatest difference between two tables that should be the same."""

    def __init__(self, polyome: Path, folder: Path, device: str) -> None:
        run(polyome, "simulate", "--samples=200", "--features=300,80", "--missing-cells=0.02", "--out", folder)
        self.polyome, self.folder, self.device = polyome, folder, device

    def line(self, command: str, device: str, out: str, *options: str) -> list[str]:
        task = TASK if command == "train" else []
        where = [f"--set=device={device}", f"--out={self.folder / out}", "--force"]
        return [str(self.polyome), command, str(self.folder / "study.toml"), *task, *options, *where]

    def difference(self, table: str) -> float:
        first, second = ((self.folder / out / table).read_text().split() for out in ("first", "second"))
        return max((abs(float(a) - float(b)) for a, b in zip(first, second, strict=True) if a != b), default=0.0)

    def beside_cpu(self, command: str, table: str, options: list[str], placement: list[str]) -> float:
        # One command does not replace another's results.
        for out in ("first", "second"):
            shutil.rmtree(self.folder / out, ignore_errors=True)
        run(*self.line(command, "cpu", "first", *options))
        run(*self.line(command, self.device, "second", *options, *placement))
        return self.difference(table)

    def resumed(self) -> float:
        options = ["--set=train.tune=false", "--set=train.steps=1500", "--set=checkpoint.every=100"]
        run(*self.line("train", self.device, "first", *options))
        with subprocess.Popen(
            self.line("train", self.device, "second", *options), stderr=subprocess.DEVNULL
        ) as process:
            while not any(self.folder.glob("second/checkpoints/fits/*/*/manifest.json")) and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
        if process.returncode != 128 + signal.SIGTERM:
            sys.exit(f"the run that was to be stopped ended with {process.returncode}")
        run(*self.line("train", self.device, "second", *options))
        return self.difference("predictions.tsv")

    def all_pass(self) -> bool:
        tuned = ["--set=precision=f64", "--set=train.steps=20", "--set=loss.mutual_information=0.1"]
        plain = ["--set=train.tune=false", "--set=train.steps=5"]
        ranks = ["--rank=joint=3", "--rank=view1=2", "--rank=view2=2"]
        checks: list[tuple[str, float, Callable[[], float]]] = [
            ("tuned, f64", 1e-6, lambda: self.beside_cpu("train", "predictions.tsv", tuned, [])),
            (
                "the same over workers",
                1e-6,
                lambda: self.beside_cpu("train", "predictions.tsv", tuned, ["--workers=4", "--replicas=2"]),
            ),
            ("f32", 1e-3, lambda: self.beside_cpu("train", "history.tsv", plain, [])),
            ("bf16 beside f32", 0.3, lambda: self.beside_cpu("train", "history.tsv", plain, ["--set=precision=bf16"])),
            ("stopped and resumed", 0.0, self.resumed),
            ("JIVE", 1e-5, lambda: self.beside_cpu("jive", "scores.tsv", ranks, [])),
        ]
        passes = []
        for name, tolerance, check in checks:
            difference = check()
            passes.append(difference <= tolerance)
            print(f"{name}: differs by {difference:.1e} (at most {tolerance}, {verdict(passes[-1])})", flush=True)
        return all(passes)


def time_shapes(polyome: Path, folder: Path, shapes: list[str], device: str) -> None:
    print("\n| Shape | Precision | Eager, ms | Compiled, ms | Polyome, ms | Over compiled |\n" + "|---" * 6 + "|")
    cohorts = {shape: Cohort(polyome, folder / shape, shape, device, TIMED_SAMPLES) for shape in shapes}
    for precision in ("f32", "bf16"):
        for shape, cohort in cohorts.items():
            eager, compiled = (pytorch_seconds(shape, precision, both, device, TIMED_SAMPLES) for both in (False, True))
            ours = cohort.step_seconds(precision, 64)
            figures = " | ".join(f"{1e3 * seconds:.1f}" for seconds in (eager, compiled, ours))
            ratio = f"{compiled / ours:.2f}x (target: {TARGET}x, {verdict(compiled >= TARGET * ours)})"
            print(f"| {shape} | {precision} | {figures} | {ratio} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--shapes", nargs="*", default=["biobank", "cohort"])
    args = parser.parse_args()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("out of time; the rest was not run"))
    signal.alarm(DEADLINE_SECONDS)
    # The binary gets CUDA from PyTorch's own libraries.
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        paths = [Path(torch.origin).parent / "lib", os.environ.get("LD_LIBRARY_PATH")]
        os.environ["LD_LIBRARY_PATH"] = ":".join(str(path) for path in paths if path)
    with tempfile.TemporaryDirectory() as folder:
        is_right = Checks(args.polyome.resolve(), Path(folder), args.device).all_pass()
        if args.shapes:
            time_shapes(args.polyome.resolve(), Path(folder), args.shapes, args.device)
    sys.exit(0 if is_right else "the device's results differ from the CPU's")


if __name__ == "__main__":
    main()
