"""Clinical tables that are in memory."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ._labels import as_list, as_text, as_texts
from ._types import Data, Settings, is_annotated, modalities


def observations(data: Any) -> pd.DataFrame:
    """`obs`, with a modality's own columns as `MODALITY:COLUMN`, as the program reads them from a file."""
    table: pd.DataFrame = data.obs
    for name, modality in modalities(data).items():
        own = modality.obs[~modality.obs.index.duplicated()].add_prefix(f"{name}:")
        table = table.join(own.drop(columns=table.columns, errors="ignore"))
    return table.rename_axis(as_text(table.index.name or "obs_names"))


def with_own_clinical(data: Data | None, settings: Settings) -> Settings:
    """Adds that of an AnnData or MuData, unless another is given."""
    if "clinical" in settings or not is_annotated(data) or (table := observations(data)).empty:
        return settings
    # The program would doubt that AnnData's default names, which only count, are the key.
    is_counted = all(name.isdigit() for name in as_texts(table.index))
    return {"clinical": [table]} | ({"data.id_column": [table.index.name]} if is_counted else {}) | settings


def clinical_columns(settings: Settings, names: list[str]) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """Like the program, this ignores letter case."""
    wanted = {name.lower(): name for name in names}
    for table in settings.get("clinical") or []:
        if isinstance(table, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(table)
            for place, name in enumerate(as_texts(frame.columns)):
                if name.lower() in wanted:
                    yield wanted[name.lower()], frame.iloc[:, place]


def declared_classes(settings: Settings) -> Settings:
    """A categorical column is of classes even if they are numbers, which its text cannot say."""
    used = as_list(settings.get("target")) + as_list(settings.get("covariate"))
    classes, numbers = as_list(settings.get("data.classes")), as_list(settings.get("data.numbers"))
    found = [
        name
        for name, column in clinical_columns(settings, [name for name in used if name not in classes + numbers])
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind in "iuf"
    ]
    return {"data.classes": classes + found} if found else {}
