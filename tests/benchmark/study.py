"""A simulated study that trains without end, in one process or over workers, each with one thread."""

import socket
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from measure import run
from relay import Relay
from watch import Metrics, Watched, free_port, running

SETTINGS = ["threads=1", "train.tune=false", "train.steps=1000000", "checkpoint.every=1000000"]
# A run that is paused must not lose its peers.
SETTINGS += ["cluster.timeout=3600"]
Running = AbstractContextManager[list[Watched]]


class Study:
    def __init__(
        self, polyome: Path, folder: Path, samples: int, features: tuple[int, ...], density: float = 0.0
    ) -> None:
        """Without a `density` the views have no networks."""
        sizes = [f"--features={','.join(map(str, features))}", "--missing-views=0"]
        sizes.append(f"--network-density={','.join([str(density)] * len(features))}")
        run(polyome, "simulate", f"--samples={samples}", *sizes, "--out", folder)
        run(polyome, "credentials", "--out", folder / "keys")
        self.polyome, self.folder, self.features = polyome, folder, features
        self.options = ["--clinical", folder / "clinical.tsv", "--target=class", *(f"--set={s}" for s in SETTINGS)]
        for view in (f"view{number}" for number in range(1, len(features) + 1)):
            self.options.append(f"--view={view}={folder / view}.tsv")
            self.options += [f"--network={view}={folder / view}_network.tsv"] if density else []

    def flags(self, batch: int) -> list[object]:
        return [*self.options, f"--set=train.batch_size={batch}"]

    def out(self) -> str:
        return f"--out={tempfile.mkdtemp(dir=self.folder)}"

    def alone(self, batch: int, copies: int = 1) -> Running:
        return running(*([self.polyome, "train", *self.flags(batch), self.out()] for _ in range(copies)))

    def spread(self, batch: int, workers: int, replicas: int = 1, delay: float = 0.0) -> Running:
        """The coordinator, then each worker. Every link is given the `delay`, each way."""
        port, common = free_port(), [*self.flags(batch), "--credentials", self.folder / "keys"]
        address, listen = f"127.0.0.1:{port}", f"127.0.0.1:{port}"
        ports = [free_port() for _ in range(workers)]
        if delay:
            # A worker that listens on 0.0.0.0 is looked for at the coordinator's own address. If that is IPv6's
            # loopback, the worker's port is free there for a relay.
            listen, address = f"[::1]:{port}", f"127.0.0.1:{Relay(('::1', port), delay).port}"
            for own in ports:
                Relay(("127.0.0.1", own), delay, socket.create_server(("::1", own), family=socket.AF_INET6))
        layout = [f"--workers={workers}", f"--replicas={replicas}", f"--listen={listen}", self.out()]
        worker = [self.polyome, "worker", *common, f"--coordinator={address}"]
        host = "0.0.0.0" if delay else "127.0.0.1"
        lines = [[*worker, f"--rank={rank}", f"--listen={host}:{own}"] for rank, own in enumerate(ports)]
        return running([self.polyome, "coordinator", *common, *layout], *lines)


def traffic(metrics: Metrics) -> float:
    """Bytes sent and received in a step."""
    return metrics.get("sent_bytes_total", 0) + metrics.get("received_bytes_total", 0)
