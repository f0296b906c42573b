"""Runs training in the background, and reads its pace from the admin ports."""

import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

WINDOWS, WINDOW_SECONDS = 3, 2.0
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def running(*commands: Sequence[object]) -> Iterator[list[int]]:
    """Gives each command an admin port, and yields those once the first has made a few steps."""
    ports = [free_port() for _ in commands]
    lines = [[*map(str, line), f"--set=admin.listen=127.0.0.1:{at}"] for line, at in zip(commands, ports, strict=True)]
    processes = [subprocess.Popen(line, stderr=subprocess.DEVNULL) for line in lines]
    try:
        while scrape(ports[0]).get("steps_total", 0) < 5:
            if any(process.poll() is not None for process in processes):
                raise SystemExit(f"one of these failed: {lines}")
            time.sleep(0.2)
        yield ports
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


def per_step(ports: list[int]) -> list[dict[str, float]]:
    """Each process's increase in every metric, and in `seconds`, per step of the fastest window."""

    def read() -> list[dict[str, float]]:
        steps = scrape(ports[0])["steps_total"]
        # Reading just after a step ends keeps whole steps in the window.
        while scrape(ports[0])["steps_total"] == steps:
            time.sleep(0.004)
        return [scrape(port) | {"seconds": time.perf_counter()} for port in ports]

    windows = []
    for _ in range(WINDOWS):
        before = read()
        time.sleep(WINDOW_SECONDS)
        after = read()
        steps = after[0]["steps_total"] - before[0]["steps_total"]
        pairs = zip(before, after, strict=True)
        windows.append([{name: (new[name] - old.get(name, 0)) / steps for name in new} for old, new in pairs])
    return min(windows, key=lambda window: window[0]["seconds"])
