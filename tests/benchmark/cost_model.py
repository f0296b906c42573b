"""The time of a step, from a few costs that one worker shows. docs/scaling.md explains the terms."""

import math
from typing import NamedTuple

HIDDEN, LATENT, NUMBER_BYTES = 128, 64, 4


class Costs(NamedTuple):
    """In seconds."""

    # Starting the operators of a view's step, and of the coordinator's, whatever their size.
    launch: float
    shared_launch: float
    # For each feature: the passes over its weights, of which `ahead` need not wait for the gradient.
    feature: float
    ahead: float
    # For each cell of a batch.
    cell: float
    # The coordinator's, for each sample of each view.
    sample: float
    # Sending one message and receiving one, and the same for each byte.
    message: float
    byte: float


class Shape(NamedTuple):
    features: tuple[int, ...]
    batch: int
    workers: int
    replicas: int = 1

    @property
    def share(self) -> float:
        return sum(self.features) * self.replicas / self.workers

    @property
    def slices(self) -> list[int]:
        return [math.ceil(features / self.share - 0.05) or 1 for features in self.features]

    @property
    def shards(self) -> int:
        """Of the worker that has the most: the narrow views, and a slice."""
        return min(len(self.features), 1 + sum(features < self.share / 2 for features in self.features))


def exchange(costs: Costs, members: int, numbers: float) -> tuple[float, int]:
    """A worker's time in a sum over so many members, and its rounds of messages."""
    rounds = min(members - 1, 2)
    sent = 2 * (members - 1) / members * numbers * NUMBER_BYTES
    return rounds * (members - 1) * costs.message + sent * costs.byte, rounds


def busy_seconds(costs: Costs, shape: Shape) -> float:
    """The busiest worker's, which are the whole step's where there is no other process."""
    rows = shape.batch / shape.replicas
    sums = sum(exchange(costs, max(shape.slices), rows * width)[0] for width in (HIDDEN, LATENT))
    weights = shape.share * (HIDDEN + LATENT)
    replicas = exchange(costs, shape.replicas, weights)[0]
    return shape.shards * costs.launch + shape.share * (costs.feature + costs.cell * rows) + sums + replicas


def shared_seconds(costs: Costs, shape: Shape) -> float:
    return costs.shared_launch + costs.sample * shape.batch * len(shape.features)


def alone_seconds(costs: Costs, features: tuple[int, ...], batch: int) -> float:
    shape = Shape(features, batch, workers=1)
    return busy_seconds(costs, shape) + shared_seconds(costs, shape)


def step_seconds(costs: Costs, shape: Shape, delay: float) -> float:
    """`delay` is that of every link, each way."""
    shards = sum(shape.slices) * shape.replicas
    embedding_bytes = shape.batch / shape.replicas * LATENT * NUMBER_BYTES
    coordinator = shared_seconds(costs, shape) + shards * (costs.message + embedding_bytes * costs.byte / 2)
    # The slices' second sum and the work ahead fill the wait for the coordinator.
    rounds = exchange(costs, max(shape.slices), 0)[1]
    wait = max(coordinator + 2 * delay - costs.ahead * shape.share, rounds * delay)
    # Replicas send gradients while they finish the second product, and then weights.
    hidden_by_product = shape.share * costs.cell * shape.batch / shape.replicas**2 / 2
    replicas = max(delay - hidden_by_product, 0) + delay if shape.replicas > 1 else 0
    return busy_seconds(costs, shape) + rounds * delay + wait + replicas


def print_projection(costs: Costs, delay: float) -> None:
    counts = [2, 4, 8, 16, 32, 64]
    print(f"| Features | Batch | One GPU | {' | '.join(map(str, counts))} |\n" + "|---" * (3 + len(counts)) + "|")
    for features in [(20_000, 20_000, 650), (450_000, 20_000, 650), (2_000_000, 450_000, 20_000)]:
        for batch in (256, 4096):
            spread = [step_seconds(costs, Shape(features, batch, count), delay) for count in counts]
            times = " | ".join(f"{1e3 * seconds:.1f}" for seconds in [alone_seconds(costs, features, batch), *spread])
            print(f"| {' + '.join(f'{count:,}' for count in features)} | {batch:,} | {times} |")
