"""Settings by their dotted keys, and as the program takes them."""

import json
from collections.abc import Mapping
from typing import Any

from pandas.api.types import is_integer, is_list_like

from ._labels import as_text
from ._types import Settings


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def view_key(key: str) -> tuple[str, str]:
    """The name, which may have dots, and the field of `views.NAME.FIELD`. Any other key has no name."""
    name, _, field = key.removeprefix("views.").rpartition(".")
    return (name, field) if key.startswith("views.") else ("", "")


def names_file(key: str) -> bool:
    return key == "clinical" or view_key(key)[1] in ("file", "network", "aliases", "genes")


def as_flag(key: str, value: object) -> str:
    view, field = view_key(key)
    text = _as_toml(value) if is_list_like(value) else _as_scalar(value)
    return f"--view={view}={text}" if field == "file" else f"--set={key}={text}"


def as_study_file(view_settings: Settings) -> str:
    """Unlike flags, it takes a list of any length."""
    lines = (["views", *view_key(key), value] for key, value in view_settings.items())
    return "".join(f"{'.'.join(map(_as_toml, parts))} = {_as_toml(value)}\n" for *parts, value in lines)


def _as_scalar(value: object) -> str:
    return "" if value is None else as_text(value)


def _as_toml(value: Any) -> str:
    return f"[{', '.join(map(_as_toml_scalar, value))}]" if is_list_like(value) else _as_toml_scalar(value)


def _as_toml_scalar(value: object) -> str:
    text = _as_scalar(value)
    return text if is_integer(value) else json.dumps(text, ensure_ascii=False)
