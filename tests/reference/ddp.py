"""The plain model under DistributedDataParallel with gloo: ddp.py SAMPLES BATCH FEATURES DENSITY PORT.

Two processes of one thread share each batch of two equal views. Each computes the similarity on its own half only.
Prints the median step, and the bytes per step that crossed the loopback interface.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import torch
from mae import Model, laplacian, random_graph
from torch import distributed, multiprocessing, nn

STEPS = 20


class Objective(nn.Module):
    def __init__(self, features, density):
        super().__init__()
        self.model = Model([features] * 2, hidden=128, latent=64, classes=2)
        self.graphs = [laplacian(random_graph(features, density)).to_sparse_csr()] * 2

    def forward(self, views, labels):
        return sum(self.model(views, labels).values()) + self.model.network(self.graphs)


def loopback_bytes():
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if line.strip().startswith("lo:"))
    return int(line.split(":")[1].split()[0])


def work(rank, samples, batch, features, density, port):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"tcp://127.0.0.1:{port}", rank=rank, world_size=2)
    objective = nn.parallel.DistributedDataParallel(Objective(features, density), gradient_as_bucket_view=True)
    optimizer = torch.optim.AdamW(objective.parameters(), fused=True)
    views, labels = [torch.randn(samples // 2, features) for _ in range(2)], torch.randint(2, (samples // 2,))
    marks = []
    for _ in range(STEPS + 4):
        rows = torch.randperm(samples // 2)[: batch // 2]
        optimizer.zero_grad()
        objective([view[rows] for view in views], labels[rows]).backward()
        optimizer.step()
        marks.append((time.perf_counter(), loopback_bytes()))
    if rank == 0:
        seconds = statistics.median(after[0] - before[0] for before, after in zip(marks[3:], marks[4:]))
        print(json.dumps({"step_seconds": seconds, "step_bytes": (marks[-1][1] - marks[3][1]) / STEPS}))
    distributed.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    multiprocessing.spawn(work, args=tuple(map(json.loads, sys.argv[1:])), nprocs=2)
