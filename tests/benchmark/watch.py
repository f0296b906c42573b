"""Runs training in the background, and reads its pace from the admin ports."""

import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

WINDOWS, WINDOW_SECONDS, WINDOW_STEPS = 3, 1.0, 3
Metrics = dict[str, float]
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


def window(processes: list[Watched], least_steps: int = WINDOW_STEPS) -> list[Metrics]:
    """Each process's increase in every metric, in `seconds` and in `cpu_seconds`, per step; and its `memory`."""
    loop = processes[0].admin_port

    def read() -> list[Metrics]:
        """Just after a step has ended, which keeps whole steps in a window."""
        steps = scrape(loop)["steps_total"]
        while scrape(loop)["steps_total"] == steps:
            time.sleep(0.01)
        times = [{"seconds": time.perf_counter(), "cpu_seconds": cpu_seconds(pid)} for pid, _ in processes]
        return [scrape(port) | own for (_, port), own in zip(processes, times, strict=True)]

    before = read()
    time.sleep(WINDOW_SECONDS)
    while scrape(loop)["steps_total"] < before[0]["steps_total"] + least_steps - 1:
        time.sleep(0.2)
    after = read()
    steps = after[0]["steps_total"] - before[0]["steps_total"]
    each = zip(before, after, processes, strict=True)
    return [{name: (new[name] - old.get(name, 0)) / steps for name in new} | memory(own.pid) for old, new, own in each]


def per_step(processes: list[Watched]) -> list[Metrics]:
    return fastest([window(processes) for _ in range(WINDOWS)])


def fastest(windows: list[list[Metrics]]) -> list[Metrics]:
    return min(windows, key=lambda metrics: metrics[0]["seconds"])


def pause(processes: list[Watched], is_paused: bool = True) -> list[Watched]:
    for process in processes:
        os.kill(process.pid, signal.SIGSTOP if is_paused else signal.SIGCONT)
    return processes


def in_turns(runs: list[list[Watched]], turns: int, least_steps: int = WINDOW_STEPS) -> list[list[list[Metrics]]]:
    """For each of these paused runs, a window from each turn. Taking turns lets a machine's drift reach all alike."""
    windows: list[list[list[Metrics]]] = [[] for _ in runs]
    for _ in range(turns):
        for own, processes in zip(windows, runs, strict=True):
            own.append(window(pause(processes, is_paused=False), least_steps))
            pause(processes)
    return windows
