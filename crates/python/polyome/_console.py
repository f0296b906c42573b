"""Shows the program's messages and progress."""

import shutil
import sys
import time

from ._errors import warn

BAR_WIDTH = 30
# Between lines of progress in a log, where one cannot replace the last.
LOG_SECONDS = 10


class Console:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        # A notebook shows stderr as it does errors. Elsewhere stdout is the script's own.
        is_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self.stream = sys.stdout if is_notebook else sys.stderr
        self.can_redraw = is_notebook or self.stream.isatty()
        self.drawn_width = 0
        self.logged_at = time.monotonic()

    def say(self, text: str) -> None:
        self.clear()
        self._write(f"{text}\n")

    def warn(self, text: str) -> None:
        self.clear()
        warn(text)

    def progress(self, name: str, done: int, total: int) -> None:
        if self.can_redraw:
            bar = "#" * (BAR_WIDTH * done // max(total, 1))
            # A line that wraps cannot be drawn over.
            line = f"[{bar:{BAR_WIDTH}}] {done}/{total} {name}"[: shutil.get_terminal_size().columns - 1]
            self._write(f"\r{line:{self.drawn_width}}")
            self.drawn_width = len(line)
        elif time.monotonic() - self.logged_at >= LOG_SECONDS:
            self.say(f"{name}: {done} of {total}")
            self.logged_at = time.monotonic()

    def clear(self) -> None:
        if self.drawn_width:
            self._write(f"\r{'':{self.drawn_width}}\r")
            self.drawn_width = 0

    def _write(self, text: str) -> None:
        if not self.quiet:
            print(text, end="", file=self.stream, flush=True)
