"""Times two workers beside one process and beside DistributedDataParallel. Every process has one thread."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import run, verdict
from study import Study, traffic
from watch import free_port, per_step

REFERENCE = Path(__file__).parents[1] / "reference" / "ddp.py"
SAMPLES, BATCH, FEATURES, DENSITY = 1024, 256, 20_000, 0.0025


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    with tempfile.TemporaryDirectory() as folder:
        study = Study(parser.parse_args().polyome, Path(folder) / "study", SAMPLES, (FEATURES, FEATURES), DENSITY)
        with study.alone(BATCH) as processes:
            alone = per_step(processes)[0]["seconds"]
        with study.spread(BATCH, 2) as processes:
            coordinator = per_step(processes)[0]
    ddp = json.loads(run(sys.executable, REFERENCE, SAMPLES, BATCH, FEATURES, DENSITY, free_port()).output)
    step, moved = coordinator["seconds"], traffic(coordinator)
    print(f"Two workers: {1e3 * step:.1f} ms and {moved / 1e6:.2f} MB a step")
    print(f"One process: {1e3 * alone:.1f} ms, {alone / step:.2f}x (target: 1.7x, {verdict(alone >= 1.7 * step)})")
    ratio, share = ddp["step_seconds"] / step, moved / ddp["step_bytes"]
    print(f"DDP: {1e3 * ddp['step_seconds']:.1f} ms, {ratio:.2f}x (target: 3x, {verdict(ratio >= 3)})")
    print(f"DDP: {ddp['step_bytes'] / 1e6:.1f} MB, of which ours is {share:.1%} ({verdict(share < 0.1)})")


if __name__ == "__main__":
    main()
