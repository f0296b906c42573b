"""Times slices and replicas beside one process, and checks the cost model against those runs.

Every process has one thread, and every link has TLS.
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from cost_model import HIDDEN, LATENT, NUMBER_BYTES, Costs, Shape, busy_seconds, print_projection, step_seconds
from measure import run, verdict
from study import Running, Study, traffic
from watch import Metrics, fastest, in_turns, pause, per_step

UNEVEN, WIDEST, TALL = (100_000, 2000, 300), (450_000, 20_000, 650), (20_000,)
SAMPLES, BATCH, TALL_SAMPLES, LARGE_BATCH = 384, 256, 4400, 4096
DELAYS, TURNS, CPU_TURNS = (0.0, 0.001, 0.01), 9, 4
# Of the runs that give the cost model its terms.
SMALL_BATCH, MIDDLE_BATCH = 64, 1024
# Of the probes: those that have a gene, as on Illumina's 450K array, and those that have a second.
ANNOTATED, SECOND_GENE = 0.8, 0.08
# Assumed for a GPU: 20 TFLOP/s, 2 TB/s for 20 passes over the weights, and 10 us for each of 100 launches.
GPU = {"launch": 1e-3, "shared_launch": 1e-3, "feature": 20 * 768 / 2e12, "ahead": 3 * 768 / 2e12}
GPU |= {"cell": 4 * (HIDDEN + LATENT) / 20e12, "sample": 4 * 1024 * LATENT / 20e12}
GPU_DELAY = 0.0001


Windows = list[list[Metrics]]


def measure(runs: dict[str, Running], turns: int) -> dict[str, Windows]:
    with ExitStack() as stack:
        return dict(zip(runs, in_turns([pause(stack.enter_context(run)) for run in runs.values()], turns), strict=True))


def typical(windows: Windows, process: int, *names: str) -> float:
    return median(sum(window[process][name] for name in names) for window in windows)


def calibration_runs(tiny: Study, tall: Study) -> dict[str, Running]:
    """None of them is a run that the model is checked against."""
    sizes = {"small": tall.spread(SMALL_BATCH, 1), "middle": tall.spread(MIDDLE_BATCH, 1)}
    return sizes | {"tiny": tiny.spread(16, 1), "messages": tiny.spread(16, 2), "bytes": tall.spread(128, 2, 2)}


def calibrate(runs: dict[str, Windows]) -> Costs:
    (features,), shared = TALL, 'phase_seconds_sum{phase="shared"}'
    phases = ['worker_seconds_sum{phase="step"}', 'worker_seconds_sum{phase="ahead"}']
    launch, small, middle = (typical(runs[name], 1, *phases) for name in ("tiny", "small", "middle"))
    cell = (middle - small) / features / (MIDDLE_BATCH - SMALL_BATCH)
    feature = (small - launch) / features - SMALL_BATCH * cell
    ahead = typical(runs["small"], 1, phases[1]) / features
    shared_launch = typical(runs["tiny"], 0, shared)
    sample = (typical(runs["middle"], 0, shared) - shared_launch) / MIDDLE_BATCH
    # Two slices exchange two messages in a step, and two replicas half of the weights and half of the gradient.
    cpu = {name: typical(runs[name], 1, "cpu_seconds") for name in ("tiny", "messages", "small", "bytes")}
    message = (cpu["messages"] - cpu["tiny"]) / 2
    byte = (cpu["bytes"] - cpu["small"]) / (features * (HIDDEN + LATENT) * NUMBER_BYTES)
    return Costs(launch, shared_launch, feature, ahead, cell, sample, message, byte)


def compared_runs(name: str, study: Study, halves: Running, shape: Shape) -> dict[str, Running]:
    spread = {f"{name} {delay}": study.spread(shape.batch, 2, shape.replicas, delay) for delay in DELAYS}
    return {f"{name} alone": study.alone(shape.batch), f"{name} halves": halves} | spread


def compare(name: str, runs: dict[str, Windows], shape: Shape, target: float, costs: Costs) -> None:
    alone, halves, spread = (runs[f"{name} {kind}"] for kind in ("alone", "halves", 0.0))
    print(f"\n{shape}; a worker moves {max(map(traffic, spread[0][1:])) / 1e6:.2f} MB")
    summaries: dict[str, Callable[[Windows], float]] = {
        "median": lambda windows: typical(windows, 0, "seconds"),
        "fastest": lambda windows: fastest(windows)[0]["seconds"],
    }
    for label, summary in summaries.items():
        one, unlinked, two = (1e3 * summary(windows) for windows in (alone, halves, spread))
        print(f"{label}: {one:.0f} ms alone, {two:.0f} ms on two workers: {one / two:.2f}x ", end="")
        print(
            f"({target}x {verdict(one / two >= target)}). Two unlinked halves: {unlinked:.0f} ms, {one / unlinked:.2f}x"
        )
    print("| Delay each way, ms | Median, ms | Model, ms | Within 20% |\n|---|---|---|---|")
    for delay in DELAYS:
        measured, model = typical(runs[f"{name} {delay}"], 0, "seconds"), step_seconds(costs, shape, delay)
        is_near = verdict(abs(model / measured - 1) <= 0.2)
        print(f"| {1e3 * delay:.0f} | {1e3 * measured:.0f} | {1e3 * model:.0f} | {is_near} |")


def on_two_workers(study: Callable[[int, tuple[int, ...]], Study], tiny: Study) -> Costs:
    """Beside each are two processes that do half of the work each and never talk, which is the most that two gain."""
    tall, half = study(TALL_SAMPLES, TALL), study(SAMPLES, tuple(features // 2 for features in UNEVEN))
    slices, replicas = Shape(UNEVEN, BATCH, 2), Shape(TALL, LARGE_BATCH, 2, replicas=2)
    runs = calibration_runs(tiny, tall)
    runs |= compared_runs("slices", study(SAMPLES, UNEVEN), half.alone(BATCH, copies=2), slices)
    runs |= compared_runs("replicas", tall, tall.alone(LARGE_BATCH // 2, copies=2), replicas)
    measured = measure(runs, TURNS)
    costs = calibrate(measured)
    print(", ".join(f"{name} {seconds:.2e} s" for name, seconds in costs._asdict().items()))
    compare("slices", measured, slices, 1.8, costs)
    compare("replicas", measured, replicas, 1.6, costs)
    print("\nProjected ms per step on GPUs, with the costs of messages above")
    print_projection(costs._replace(**GPU), GPU_DELAY)
    return costs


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


def divide(study: Study, idle: float, costs: Costs | None, steps: int) -> None:
    """Past two workers these processes take turns on the cores, so their CPU time stands for a step's."""
    print("| N | CPU alone, ms | Busiest | x N (1.25) | Model | MB alone | Largest | x N (1.3) | Peak | Moved, MB |")
    with study.alone(BATCH) as one_process:
        pause(one_process)
        for count in (4, 8, 16):
            with study.spread(BATCH, count) as processes:
                alone, spread = in_turns([one_process, pause(processes)], CPU_TURNS, steps)
            whole_cpu, whole_memory = typical(alone, 0, "cpu_seconds"), alone[-1][0]["rss"] - idle
            cpu = max(typical(spread, process, "cpu_seconds") for process in range(count + 1))
            memory, peak = (max(process[key] for process in spread[-1]) - idle for key in ("rss", "peak"))
            moved = max(median(traffic(window[process]) for window in spread) for process in range(count + 1))
            model = f"{1e3 * busy_seconds(costs, Shape(WIDEST, BATCH, count)):.0f}" if costs else ""
            print(
                f"| {count} | {1e3 * whole_cpu:.0f} | {1e3 * cpu:.0f} | {count * cpu / whole_cpu:.2f} | {model} |",
                end="",
            )
            print(f" {whole_memory / 1e6:.0f} | {memory / 1e6:.0f} | {count * memory / whole_memory:.2f} |", end="")
            print(f" {peak / 1e6:.0f} | {moved / 1e6:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyome", type=Path, required=True)
    parser.add_argument("--string", type=Path, help="STRING as two columns of gene symbols, under a header")
    parser.add_argument("--parts", nargs="+", choices=["two", "many"], default=["two", "many"], help="of workers")
    parser.add_argument("--steps", type=int, default=12, help="in each turn of many workers")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def study(samples: int, features: tuple[int, ...]) -> Study:
            return Study(arguments.polyome, Path(folder) / str(features[0]), samples, features)

        tiny = study(40, (10,))
        costs = on_two_workers(study, tiny) if "two" in arguments.parts else None
        if "many" not in arguments.parts:
            return
        with tiny.spread(16, 1) as processes:
            idle = per_step(processes)[1]["rss"]
        print(f"\nWithout networks. Memory is above the {idle / 1e6:.0f} MB of a worker with ten features")
        widest = study(SAMPLES, WIDEST)
        divide(widest, idle, costs, arguments.steps)
        if arguments.string:
            plain = run(arguments.polyome, "check", *widest.options, "--set=threads=0")
            add_string(widest, arguments.string)
            linked = run(arguments.polyome, "check", *widest.options, "--set=threads=0")
            print(f"\nWith STRING: {linked.output.splitlines()[0]}")
            for label, check in [("with", linked), ("without", plain)]:
                print(f"`check` {label} it: {check.seconds:.1f} s and {check.peak_bytes / 1e9:.2f} GB")
            divide(widest, idle, None, arguments.steps)


if __name__ == "__main__":
    main()
