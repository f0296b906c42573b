"""One command, from settings that hold data to a folder of results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pandas.api.types import is_bool

from . import _process
from ._console import Console
from ._folder import Folder
from ._handover import Handover, absolute
from ._labels import Labels, as_list
from ._settings import as_flag, as_study_file, view_key
from ._types import AnyPath, Options, Settings, is_annotated
from ._workspace import HERE, Workspace

# Within the workspace.
RESULTS, RUN = "results", "run"
# What `predict` and `explain` read of a run.
RUN_FILES = ("model/", "settings.toml", "summary.json", "embeddings.tsv", "predictions.tsv")


@dataclass
class Call:
    command: str
    settings: Settings
    # A list repeats its flag, and None or False leaves it out.
    flags: Mapping[str, Any] = field(default_factory=dict)
    # The results that it works on, or else its study file, if it has either.
    source: Folder | AnyPath | None = None
    labels: Labels = field(default_factory=Labels)

    def run(self, options: Options) -> Folder:
        with Workspace() as workspace:
            return Folder.read(self.run_in(workspace, options))

    def run_in(self, workspace: Workspace, options: Options) -> Path:
        """Returns the output folder."""
        console, out = Console(options.get("quiet", False)), options.get("out")
        # A worker that is lost reads its view again.
        is_read_once = all(self.flags.get(flag) is None for flag in ("workers", "replicas"))
        handover = Handover(workspace, console, self.labels, is_scratch=is_read_once)
        settings = handover.with_paths(self.settings)
        source = self._source(workspace, settings)
        flags = {**self.flags, "out": HERE + RESULTS if out is None else absolute(out), "force": options.get("force")}
        if flags.get("links") is not None:
            flags["links"] = handover.pairs("links", flags["links"])
        arguments = [self.command, source, *_flags(flags), *(as_flag(*setting) for setting in settings.items())]
        printed = _process.run(arguments, workspace, console, can_resume=out is not None)
        if findings := "\n".join(line for line in printed.splitlines() if HERE + RESULTS not in line).rstrip():
            console.say(findings)
        return workspace.folder / RESULTS if out is None else Path(absolute(out))

    def _source(self, workspace: Workspace, settings: Settings) -> str:
        """The command's first argument. The settings that it holds are taken out of `settings`."""
        if isinstance(self.source, Folder):
            self.source.write(workspace.folder / RUN, ("",) if self.command == "save" else RUN_FILES)
            for key in self._needless(settings, self.source.settings()):
                del settings[key]
            return RUN
        if self.source is not None:
            return absolute(self.source)
        keys = [key for key in settings if view_key(key)[0] and view_key(key)[1] != "file"]
        file, path = workspace.new_input("settings")
        file.write(as_study_file({key: settings.pop(key) for key in keys}).encode())
        file.flush()
        return path

    def _needless(self, settings: Settings, recorded: Settings) -> list[str]:
        """The views' settings that a command on a run need not be told. A long list would not fit in a flag."""
        if self.command == "explain":
            return [key for key, value in recorded.items() if view_key(key)[0] and settings.get(key) == value]
        views = [view_key(key)[0] for key in settings if view_key(key)[1] == "layer"]
        return [f"views.{view}.layer" for view in views if is_annotated(self.settings.get(f"views.{view}.file"))]


def _flags(flags: Mapping[str, Any]) -> list[str]:
    """With `=`, no value can be taken for a flag."""
    arguments = []
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        if is_bool(given):
            arguments += [flag] if given else []
        else:
            arguments += [f"{flag}={value}" for value in as_list(given)]
    return arguments


def check_options(options: Mapping[str, Any], known: Any) -> None:
    """`known` is their TypedDict, which only a type checker would enforce."""
    if unknown := options.keys() - known.__optional_keys__:
        raise TypeError(f"there is no argument {min(unknown)}. The options are {', '.join(known.__annotations__)}")
