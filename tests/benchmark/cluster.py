"""Times two workers beside one process and beside DistributedDataParallel, and checks a cost model against the runs.

Every process has one thread. The model is: step = own + max(ahead, shared + 2 delay) + replicas' sum, where `own` is a
worker's time after its gradient arrives and `ahead` is what it does while it waits.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import run, verdict
from relay import Relay
from watch import free_port, per_step, running, scrape

REFERENCE = Path(__file__).parents[1] / "reference" / "ddp.py"
SAMPLES, BATCH, FEATURES, DENSITY = 1024, 256, 20_000, 0.0025
HIDDEN, LATENT = 128, 64
GRADIENT_BYTES = 4 * FEATURES * (HIDDEN + LATENT)
SETTINGS = ["split=", "threads=1", "train.tune=false", "train.steps=1000000", "checkpoint.every=1000000"]
# Assumed for the projections: what a GPU sustains over a whole step, and a link's delay.
GPU_FLOPS, GPU_DELAY = 20e12, 0.0001


class Study:
    def __init__(self, polyome: Path, folder: Path, views: int) -> None:
        sizes = [
            f"--features={','.join([str(FEATURES)] * views)}",
            f"--network-density={','.join([str(DENSITY)] * views)}",
        ]
        run(polyome, "simulate", f"--samples={SAMPLES}", *sizes, "--missing-views=0", "--out", folder)
        run(polyome, "credentials", "--out", folder / "keys")
        self.polyome, self.folder, self.views = polyome, folder, views
        self.options = [folder / "study.toml", *(f"--set={s}" for s in [*SETTINGS, f"train.batch_size={BATCH}"])]

    def alone(self) -> float:
        with running([self.polyome, "train", *self.options, "--out", self.folder / "alone"]) as ports:
            return per_step(ports)[0]["seconds"]

    def spread(self, replicas: int, delay: float | None = None) -> tuple[list[dict[str, float]], float]:
        """The coordinator's and the workers' metrics per step. With a delay, also the bytes per step on the links."""
        port, common = free_port(), [*self.options, "--credentials", self.folder / "keys"]
        relay = Relay(port, delay or 0.0)
        address = f"--coordinator=127.0.0.1:{port if delay is None else relay.port}"
        placement = [f"--replicas={replicas}", f"--listen=127.0.0.1:{port}", "--out", self.folder / "spread"]
        workers = [[self.polyome, "worker", *common, address, f"--rank={r}"] for r in range(self.views * replicas)]
        with running([self.polyome, "coordinator", *common, *placement], *workers) as ports:
            first_bytes, first_steps = relay.bytes, scrape(ports[0])["steps_total"]
            metrics = per_step(ports)
            return metrics, (relay.bytes - first_bytes) / (scrape(ports[0])["steps_total"] - first_steps)


def project(bytes_per_second: float) -> None:
    print(f"\nProjected ms per step, at {GPU_FLOPS / 1e12:.0f} TFLOP/s and the {bytes_per_second / 1e9:.2f} GB/s above")
    counts = [1, 2, 4, 8, 16]
    spreads = " | ".join(f"{4 * replicas} GPUs" for replicas in counts)
    print(f"| Features of each of 4 views | Batch | One GPU | {spreads} |\n" + "|---" * 8 + "|")
    for features, batch in [(20_000, 256), (20_000, 4096), (450_000, 256), (450_000, 4096), (450_000, 16384)]:
        weights = features * (HIDDEN + LATENT)
        own, shared = 4 * batch * weights / GPU_FLOPS, 5 * 4 * batch**2 * LATENT / GPU_FLOPS
        exchange = 2 * GPU_DELAY + 2 * 4 * batch * LATENT * 4 / bytes_per_second
        sums = [2 * (replicas - 1) / replicas * 4 * weights / bytes_per_second for replicas in counts]
        times = [4 * own + shared, *(own / r + shared + exchange + s for r, s in zip(counts, sums, strict=True))]
        print(f"| {features:,} | {batch:,} | {' | '.join(f'{1e3 * seconds:.1f}' for seconds in times)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    polyome = parser.parse_args().polyome
    with tempfile.TemporaryDirectory() as folder:
        two, one = (Study(polyome, Path(folder) / str(views), views) for views in (2, 1))
        alone, ((coordinator, worker, _), _), (_, moved) = two.alone(), two.spread(1), two.spread(1, 0.0)
        ddp = json.loads(run(sys.executable, REFERENCE, SAMPLES, BATCH, FEATURES, DENSITY, free_port()).output)
        step = coordinator["seconds"]
        print(f"Two workers: {1e3 * step:.1f} ms and {moved / 1e6:.2f} MB a step")
        print(f"One process: {1e3 * alone:.1f} ms, {alone / step:.2f}x (target: 1.7x, {verdict(alone >= 1.7 * step)})")
        ratio, share = ddp["step_seconds"] / step, moved / ddp["step_bytes"]
        print(f"DDP: {1e3 * ddp['step_seconds']:.1f} ms, {ratio:.2f}x (target: 3x, {verdict(ratio >= 3)})")
        print(f"DDP: {ddp['step_bytes'] / 1e6:.1f} MB, of which ours is {share:.1%} ({verdict(share < 0.1)})")

        own, ahead = (worker[f'worker_seconds_sum{{phase="{phase}"}}'] for phase in ("step", "ahead"))
        shared = coordinator['phase_seconds_sum{phase="shared"}']
        print(f"\nown {1e3 * own:.1f} ms, ahead {1e3 * ahead:.1f} ms, shared {1e3 * shared:.1f} ms")
        print("| Delay each way, ms | Measured, ms | Model, ms |\n|---|---|---|")
        for delay in (0.0, 0.001, 0.01):
            measured = two.spread(1, delay)[0][0]["seconds"] if delay else step
            print(f"| {1e3 * delay:.0f} | {1e3 * measured:.1f} | {1e3 * (own + max(ahead, shared + 2 * delay)):.1f} |")

        coordinator, *replicas = one.spread(2)[0]
        # The replica that comes last does not wait for the other.
        summing = min(replica["replica_sum_seconds_sum"] for replica in replicas)
        print(
            f"\nOne view: {1e3 * one.alone():.1f} ms alone, and {1e3 * coordinator['seconds']:.1f} ms on two replicas"
        )
        print(f"Their sum takes {1e3 * summing:.1f} ms, so each sends {GRADIENT_BYTES / summing / 1e9:.2f} GB/s")
        project(GRADIENT_BYTES / summing)


if __name__ == "__main__":
    main()
