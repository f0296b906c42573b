"""Runs training in the background, and reads its pace from the admin ports."""

import os
import re
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

WINDOWS, WINDOW_SECONDS, WINDOW_STEPS = 3, 2.0, 6
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Watched(NamedTuple):
    pid: int
    admin_port: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def running(*commands: Sequence[object]) -> Iterator[list[Watched]]:
    """Gives each command an admin port, and yields the processes once the first has made a few steps."""
    ports = [free_port() for _ in commands]
    lines = [[*map(str, line), f"--set=admin.listen=127.0.0.1:{at}"] for line, at in zip(commands, ports, strict=True)]
    processes = [subprocess.Popen(line, stderr=subprocess.DEVNULL) for line in lines]
    try:
        while scrape(ports[0]).get("steps_total", 0) < 5:
            if any(process.poll() is not None for process in processes):
                raise SystemExit(f"one of these failed: {lines}")
            time.sleep(0.2)
        yield [Watched(process.pid, port) for process, port in zip(processes, ports, strict=True)]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def scrape(port: int) -> dict[str, float]:
    try:
        lines = LOOPBACK.open(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
    except OSError:
        return {}
    pairs = (line.removeprefix("polyome_").rsplit(" ", 1) for line in lines if line.startswith("polyome_"))
    return {name: float(value) for name, value in pairs}


def cpu_seconds(pid: int) -> float:
    """Of all its threads, the kernel's work for them included."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory(pid: int) -> dict[str, float]:
    sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
    return {"rss": 1024 * int(sizes["VmRSS"]), "peak": 1024 * int(sizes["VmHWM"])}


def per_step(processes: list[Watched]) -> list[dict[str, float]]:
    """Each process's increase in every metric, in `seconds` and in `cpu_seconds`, per step of the fastest window.
    With them comes its `memory` at the end."""
    loop = processes[0].admin_port

    def read() -> list[dict[str, float]]:
        """Just after a step has ended, which keeps whole steps in a window."""
        steps = scrape(loop)["steps_total"]
        while scrape(loop)["steps_total"] == steps:
            time.sleep(0.004)
        times = [{"seconds": time.perf_counter(), "cpu_seconds": cpu_seconds(pid)} for pid, _ in processes]
        return [scrape(port) | own for (_, port), own in zip(processes, times, strict=True)]

    windows = []
    for _ in range(WINDOWS):
        before = read()
        time.sleep(WINDOW_SECONDS)
        # Asking takes the cores' time too, so it waits for most of the steps in silence.
        while scrape(loop)["steps_total"] < before[0]["steps_total"] + WINDOW_STEPS:
            time.sleep(0.2)
        after = read()
        steps = after[0]["steps_total"] - before[0]["steps_total"]
        pairs = zip(before, after, strict=True)
        windows.append([{name: (new[name] - old.get(name, 0)) / steps for name in new} for old, new in pairs])
    fastest = min(windows, key=lambda window: window[0]["seconds"])
    return [metrics | memory(pid) for metrics, (pid, _) in zip(fastest, processes, strict=True)]
