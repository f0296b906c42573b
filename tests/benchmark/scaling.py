"""Times slices and replicas beside one process, and checks the cost model against those runs.

Every process has one thread, and every link has TLS.
"""

import argparse
import random
import tempfile
from pathlib import Path

from cost_model import HIDDEN, LATENT, NUMBER_BYTES, Costs, Shape, busy_seconds, print_projection, step_seconds
from measure import run, verdict
from study import Metrics, Study, traffic

UNEVEN, WIDEST, TALL = (100_000, 2000, 300), (450_000, 20_000, 650), (20_000,)
SAMPLES, BATCH, TALL_SAMPLES, LARGE_BATCH = 384, 256, 4400, 4096
DELAYS = (0.0, 0.001, 0.01)
# Of the probes: those that have a gene, as on Illumina's 450K array, and those that have a second.
ANNOTATED, SECOND_GENE = 0.8, 0.08
# Assumed for a GPU: 20 TFLOP/s, 2 TB/s for 20 passes over the weights, and 10 us for each of 100 launches.
GPU = {"launch": 1e-3, "shared_launch": 1e-3, "feature": 20 * 768 / 2e12, "ahead": 3 * 768 / 2e12}
GPU |= {"cell": 4 * (HIDDEN + LATENT) / 20e12, "sample": 4 * 1024 * LATENT / 20e12}
GPU_DELAY = 0.0001


def worker_seconds(worker: Metrics, phases: tuple[str, ...] = ("step", "ahead")) -> float:
    return sum(worker[f'worker_seconds_sum{{phase="{phase}"}}'] for phase in phases)


def calibrate(tiny: Study, tall: Study) -> Costs:
    """From runs that are not among those that the model is checked against."""
    (features,), shared, small_batch = tall.features, 'phase_seconds_sum{phase="shared"}', 64
    tiny_coordinator, tiny_worker = tiny.spread(16, 1)
    launch = worker_seconds(tiny_worker)
    (_, small), (coordinator, large) = tall.spread(small_batch, 1), tall.spread(LARGE_BATCH // 2, 1)
    cell = (worker_seconds(large) - worker_seconds(small)) / features / (LARGE_BATCH // 2 - small_batch)
    feature = (worker_seconds(small) - launch) / features - small_batch * cell
    # Two slices exchange two messages in a step, and two replicas their weights and gradients.
    message = (tiny.spread(16, 2)[1]["cpu_seconds"] - tiny_worker["cpu_seconds"]) / 2
    replica = tall.spread(2 * small_batch, 2, replicas=2)[1]
    byte = (replica["cpu_seconds"] - small["cpu_seconds"]) / (features * (HIDDEN + LATENT) * NUMBER_BYTES)
    ahead = worker_seconds(small, ("ahead",)) / features
    sample = (coordinator[shared] - tiny_coordinator[shared]) / (LARGE_BATCH // 2)
    return Costs(launch, tiny_coordinator[shared], feature, ahead, cell, sample, message, byte)


def compare(study: Study, shape: Shape, target: float, costs: Costs) -> None:
    # In turns, since the machine's speed drifts.
    turns = [(study.alone(shape.batch), study.spread(shape.batch, shape.workers, shape.replicas)) for _ in range(2)]
    alone = min(one["seconds"] for one, _ in turns)
    coordinator, *workers = min((spread for _, spread in turns), key=lambda spread: spread[0]["seconds"])
    gain, moved = alone / coordinator["seconds"], max(map(traffic, workers))
    print(f"\n{shape}: {1e3 * alone:.1f} ms alone and {1e3 * coordinator['seconds']:.1f} ms spread, ", end="")
    print(f"{gain:.2f}x (target {target}x, {verdict(gain >= target)}); a worker moves {moved / 1e6:.2f} MB")
    print("| Delay each way, ms | Measured, ms | Model, ms | Within 20% |\n|---|---|---|---|")
    for delay in DELAYS:
        run_at = study.spread(shape.batch, shape.workers, shape.replicas, delay)[0] if delay else coordinator
        measured, model = run_at["seconds"], step_seconds(costs, shape, delay)
        is_near = verdict(abs(model / measured - 1) <= 0.2)
        print(f"| {1e3 * delay:.0f} | {1e3 * measured:.1f} | {1e3 * model:.1f} | {is_near} |")


def add_string(study: Study, string: Path) -> None:
    """The first view's features become probes of random genes, and the second's the genes themselves."""
    genes = sorted({gene for line in string.read_text().splitlines()[1:] for gene in line.split("\t")[:2]})
    names = []
    for view in ("view1", "view2"):
        with (study.folder / f"{view}.tsv").open() as table:
            names.append(table.readline().split()[1:])
    generator = random.Random(0)
    annotated = [probe for probe in names[0] if generator.random() < ANNOTATED]
    own = [";".join(generator.sample(genes, 1 + (generator.random() < SECOND_GENE))) for _ in annotated]
    for name, pairs in [("genes", zip(annotated, own, strict=True)), ("aliases", zip(genes, names[1], strict=False))]:
        (study.folder / f"{name}.tsv").write_text("".join(f"{first}\t{second}\n" for first, second in pairs))
    study.options += [f"--network=view1={string}", f"--set=views.view1.genes={study.folder / 'genes.tsv'}"]
    study.options += [f"--network=view2={string}", f"--set=views.view2.aliases={study.folder / 'aliases.tsv'}"]


def divide(study: Study, idle: float, costs: Costs | None) -> None:
    """Past two workers these processes take turns on the cores, so their CPU time stands for a step's."""
    alone = study.alone(BATCH)
    print(f"One process: {1e3 * alone['cpu_seconds']:.0f} ms, {(alone['rss'] - idle) / 1e6:.0f} MB above an idle one")
    print("| Workers | CPU, ms | x N / one (1.25) | Model, ms | Memory, MB | x N / one (1.3) | Peak, MB | Moved, MB |")
    for count in (4, 8, 16):
        processes = study.spread(BATCH, count)
        cpu, memory, peak = (max(process[key] for process in processes) for key in ("cpu_seconds", "rss", "peak"))
        model = f"{1e3 * busy_seconds(costs, Shape(WIDEST, BATCH, count)):.1f}" if costs else ""
        print(f"| {count} | {1e3 * cpu:.1f} | {count * cpu / alone['cpu_seconds']:.2f} | {model} | ", end="")
        print(f"{(memory - idle) / 1e6:.0f} | {count * (memory - idle) / (alone['rss'] - idle):.2f} | ", end="")
        print(f"{(peak - idle) / 1e6:.0f} | {max(map(traffic, processes)) / 1e6:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--string", type=Path, help="STRING as two columns of gene symbols, under a header")
    parser.add_argument("--parts", nargs="+", default=["slices", "replicas", "many"], help="which of these to run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def study(samples: int, features: tuple[int, ...]) -> Study:
            return Study(arguments.polyome, Path(folder) / str(features[0]), samples, features)

        tiny, tall = study(40, (10,)), study(TALL_SAMPLES, TALL)
        costs = calibrate(tiny, tall)
        print(", ".join(f"{name} {seconds:.2e} s" for name, seconds in costs._asdict().items()))
        if "slices" in arguments.parts:
            compare(study(SAMPLES, UNEVEN), Shape(UNEVEN, BATCH, 2), 1.8, costs)
        if "replicas" in arguments.parts:
            compare(tall, Shape(TALL, LARGE_BATCH, 2, replicas=2), 1.6, costs)
        if "many" in arguments.parts:
            widest, idle = study(SAMPLES, WIDEST), tiny.spread(16, 1)[1]["rss"]
            print(f"\nWithout networks. An idle worker, of ten features, has {idle / 1e6:.0f} MB")
            divide(widest, idle, costs)
            if arguments.string:
                add_string(widest, arguments.string)
                check = run(arguments.polyome, "check", *widest.options, "--set=threads=0")
                print(f"\nWith STRING, `check` takes {check.seconds:.1f} s and {check.peak_bytes / 1e9:.2f} GB")
                print(check.output.splitlines()[0])
                divide(widest, idle, None)
        print("\nProjected ms per step on GPUs, with the costs of messages above")
        print_projection(costs._replace(**GPU), GPU_DELAY)


if __name__ == "__main__":
    main()
