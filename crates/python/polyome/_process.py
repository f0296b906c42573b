"""Runs the program as a child process, follows its events, and sees that it never outlives its caller."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import polyome_binary

from ._console import Console
from ._errors import InputError, PolyomeError
from ._workspace import HERE, Workspace

MISTAKE = 2
# Its input ends only if the interpreter is killed outright. It then ends the program's group, and removes the folder.
WATCHDOG = 'read -r _; kill -s KILL -- "-$1"; sleep 1; rm -rf -- "$2"'


def run(arguments: list[str], workspace: Workspace, console: Console, can_resume: bool) -> str:
    """Returns what the program printed. If it `can_resume`, an interruption lets it save its work first."""
    printed = workspace.nameless_file()
    with _started(arguments, workspace, printed) as child:
        try:
            problem = _follow(child.stderr, console)
            code = child.wait()
        except BaseException:
            if can_resume:
                child.terminate()
                child.communicate()
            raise
        finally:
            console.clear()
    if code == MISTAKE:
        raise InputError(problem)
    if code != 0:
        raise PolyomeError(problem if code == 1 and problem else f"{_ending(code)}. {problem}".strip())
    if problem:
        console.say(problem)
    printed.seek(0)
    return printed.read().decode(errors="replace")


@contextmanager
def _started(arguments: list[str], workspace: Workspace, printed: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    child = subprocess.Popen(
        [polyome_binary.path(), "--events", *arguments],
        cwd=workspace.folder,
        env=polyome_binary.environment(),
        pass_fds=[file.fileno() for file in workspace.files],
        stdin=subprocess.DEVNULL,
        stdout=printed,
        stderr=subprocess.PIPE,
        process_group=0,
    )
    try:
        command = ["/bin/sh", "-c", WATCHDOG, "polyome-watchdog", str(child.pid), str(workspace.folder)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0) as watchdog:
            try:
                yield child
            finally:
                watchdog.kill()
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        # The pipe closes when the last worker has gone.
        with suppress(ValueError):
            child.communicate()


def _follow(lines: IO[bytes] | None, console: Console) -> str:
    """Returns the error, with any line that is no event, as those about a wrong argument are."""
    problems = []
    for raw in lines or ():
        line = raw.decode(errors="replace").replace(HERE, "").rstrip()
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        match event:
            case {"event": "progress", "name": name, "done": done, "total": total}:
                console.progress(name, done, total)
            case {"event": "info", "text": text}:
                console.say(text)
            case {"event": "warning", "text": text}:
                console.warn(text)
            case {"event": "error", "text": text}:
                problems.append(text)
            case _ if line and not line.startswith(("Usage:", "For more information")):
                problems.append(line.removeprefix("error: "))
    return "\n".join(problems)


def _ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The run was killed, perhaps for lack of memory"
    return f"The run ended with signal {-code}" if code < 0 else f"The run ended with exit code {code}"
