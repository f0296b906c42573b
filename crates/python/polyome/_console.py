"""Shows the program's messages and progress."""

import sys
import time

from ._errors import warn

BAR_WIDTH = 30
# Between lines of progress in a log, where one cannot replace the last.
LOG_SECONDS = 10


class Console:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.can_redraw = "ipykernel" in sys.modules or sys.stdout.isatty()
        self.drawn_width = 0
        self.logged_at = time.monotonic()

    def say(self, text: str) -> None:
        self.clear()
        if not self.quiet:
            print(text, flush=True)

    def warn(self, text: str) -> None:
        self.clear()
        warn(text)

    def progress(self, name: str, done: int, total: int) -> None:
        if self.can_redraw and not self.quiet:
            bar = "#" * (BAR_WIDTH * done // max(total, 1))
            line = f"[{bar:{BAR_WIDTH}}] {done}/{total} {name}".ljust(self.drawn_width)
            print(f"\r{line}", end="", flush=True)
            self.drawn_width = len(line)
        elif time.monotonic() - self.logged_at >= LOG_SECONDS:
            self.say(f"{name}: step {done} of {total}")
            self.logged_at = time.monotonic()

    def clear(self) -> None:
        if self.drawn_width:
            print(f"\r{'':{self.drawn_width}}\r", end="", flush=True)
            self.drawn_width = 0
