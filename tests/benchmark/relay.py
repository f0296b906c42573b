"""A TCP relay on loopback that stands for a network link: it delays what it carries."""

import contextlib
import queue
import socket
import threading
import time


class Relay:
    def __init__(self, target: tuple[str, int], delay_seconds: float, server: socket.socket | None = None) -> None:
        self.target, self.delay_seconds = target, delay_seconds
        self.server = server or socket.create_server(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            near = self.server.accept()[0]
            try:
                far = socket.create_connection(self.target)
            except OSError:
                near.close()
                continue
            for source, sink in [(near, far), (far, near)]:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                threading.Thread(target=self.take, args=(source, in_flight), daemon=True).start()
                threading.Thread(target=self.deliver, args=(sink, in_flight), daemon=True).start()

    def take(self, source: socket.socket, in_flight: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 20):
                in_flight.put((time.perf_counter() + self.delay_seconds, chunk))

    def deliver(self, sink: socket.socket, in_flight: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with contextlib.suppress(OSError):
            while True:
                due, chunk = in_flight.get()
                time.sleep(max(0.0, due - time.perf_counter()))
                sink.sendall(chunk)
