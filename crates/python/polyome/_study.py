"""The arguments that describe a study, as settings."""

from collections.abc import Mapping
from typing import Any, cast

import pandas as pd
from pandas.api.types import is_list_like

from ._clinical import observations
from ._errors import InputError
from ._labels import as_list
from ._settings import flattened, view_key
from ._types import Data, Settings, is_annotated, is_path, modalities

# Of a frame or matrix that is given without a name.
LONE_VIEW = "data"


def as_settings(data: Data | None, options: Mapping[str, Any]) -> Settings:
    """`options["settings"]` overrides the other arguments, as --set does the other flags."""
    given = {key: value for key, value in options.items() if value is not None}
    for key in ("target", "covariate", "group", "split"):
        if isinstance(given.get(key), pd.Series | pd.DataFrame):
            raise InputError(f'{key} names a column and does not hold it, as in clinical=table, {key}="NAME"')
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


def new_samples(data: Data, options: Mapping[str, Any], trained: Settings) -> Settings:
    """A lone view takes its name, and an AnnData its layer, from the settings that the model was `trained` with."""
    if is_path(data) or not _views(data):
        raise InputError('new samples are given by view, as in {"mrna": frame} or {"mrna": "new.tsv"}')
    names = {view_key(key)[0] for key in trained} - {""}
    if len(names) == 1 and not isinstance(data, Mapping) and not modalities(data):
        data = {names.pop(): cast(Any, data)}
    layers = [f"views.{name}.layer" for name, view in _views(data).items() if is_annotated(view)]
    return {key: trained[key] for key in layers if key in trained} | as_settings(data, options)


def survival_pairs(survival: Any) -> list[str]:
    if isinstance(survival, str):
        return [survival]
    pairs = survival if is_list_like(survival) and all(map(is_list_like, survival)) else [survival]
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
