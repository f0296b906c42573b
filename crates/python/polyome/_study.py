"""The arguments that describe a study, as settings."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from ._errors import InputError
from ._labels import as_text, as_texts
from ._settings import flattened
from ._types import Data, Settings, is_annotated, is_path, modalities

# Of a frame or matrix that is given without a name.
LONE_VIEW = "data"


def as_settings(data: Data | None, options: Mapping[str, Any]) -> Settings:
    """`options["settings"]` overrides the other arguments, as --set does the other flags."""
    given = {key: value for key, value in options.items() if value is not None}
    settings = {f"views.{name}.file": view for name, view in _views(data).items()}
    if not isinstance(given.get("network", {}), Mapping):
        raise InputError('network needs the name of its view, as in network={"mrna": edges}')
    settings |= {f"views.{name}.network": edges for name, edges in given.get("network", {}).items()}
    settings |= {key: given[key] for key in ("clinical", "group", "split") if key in given}
    settings |= {key: as_list(given[key]) for key in ("target", "covariate") if key in given}
    settings |= {"survival": survival_pairs(given["survival"])} if "survival" in given else {}
    settings |= flattened(given.get("settings", {}))
    if (tables := settings.get("clinical")) is not None:
        tables = tables if isinstance(tables, list | tuple) else [tables]
        settings["clinical"] = [observations(table) if is_annotated(table) else table for table in tables]
    return settings


def new_samples(data: Data, options: Mapping[str, Any]) -> Settings:
    if is_path(data) or not _views(data):
        raise InputError('new samples are given by view, as in {"mrna": frame} or {"mrna": "new.tsv"}')
    return as_settings(data, options)


def as_list(names: Any) -> list[str]:
    return [as_text(name) for name in (names if is_list_like(names) else [names])]


def survival_pairs(survival: Any) -> list[str]:
    if isinstance(survival, str):
        return [survival]
    pairs = survival if all(map(is_list_like, survival)) else [survival]
    for pair in map(as_list, pairs):
        if len(pair) != 2:
            raise InputError(f'survival is a time and an event, such as ("days", "died"), or a list of those: {pair}')
        if any("," in name for name in pair):
            raise InputError(f"the name of a survival column cannot have a comma. Rename it: {pair}")
    return [",".join(as_list(pair)) for pair in pairs]


def _views(data: Data | None) -> Mapping[str, Any]:
    if data is None or is_path(data):
        return {}
    views = modalities(data) or (data if isinstance(data, Mapping) else {LONE_VIEW: data})
    for name in map(str, views):
        # `predict` could not be told such a name.
        if not name or "=" in name or name != name.strip():
            raise InputError(f"a view's name cannot be empty, have =, or start or end with a space. Rename {name!r}")
    return views


def observations(data: Any) -> pd.DataFrame:
    """`obs`, with a modality's own columns as `MODALITY:COLUMN`, as the program reads them from a file."""
    table: pd.DataFrame = data.obs
    for name, modality in modalities(data).items():
        own = modality.obs[~modality.obs.index.duplicated()].add_prefix(f"{name}:")
        table = table.join(own.drop(columns=table.columns, errors="ignore"))
    return table.rename_axis(as_text(table.index.name or "obs_names"))


def own_clinical(data: Data | None) -> Settings:
    """That of an AnnData or MuData, if it has one."""
    table = observations(data) if is_annotated(data) else pd.DataFrame()
    return {} if table.empty else {"clinical": [table]}


def clinical_columns(settings: Settings, names: list[str]) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """Those that are in memory. Like the program, this ignores letter case."""
    wanted = {name.lower(): name for name in names}
    for table in settings.get("clinical") or []:
        if isinstance(table, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(table)
            for place, name in enumerate(as_texts(frame.columns)):
                if name.lower() in wanted:
                    yield wanted[name.lower()], frame.iloc[:, place]


def declared_classes(settings: Settings) -> Settings:
    """A categorical column is of classes even if they are numbers, which its text cannot say."""
    used = as_list(settings.get("target") or []) + as_list(settings.get("covariate") or [])
    classes, numbers = (as_list(settings.get(key) or []) for key in ("data.classes", "data.numbers"))
    found = [
        name
        for name, column in clinical_columns(settings, [name for name in used if name not in classes + numbers])
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind in "iuf"
    ]
    return {"data.classes": classes + found} if found else {}
