"""Exceptions and warnings."""

import sys
import traceback
import warnings


class PolyomeError(Exception):
    """A run has failed. Unless this is an `InputError`, another try may cure it."""


class InputError(PolyomeError, ValueError):
    """A mistake in the data or the settings."""


class PolyomeWarning(UserWarning):
    """A reason to doubt the data or the results."""


def warn(text: str) -> None:
    """The warning names the user's line, however deep in the package it arises."""
    packages = [frame.f_globals.get("__package__") for frame, _ in traceback.walk_stack(sys._getframe())]
    depth = next((depth for depth, package in enumerate(packages) if package != __package__), 0)
    warnings.warn(text, PolyomeWarning, stacklevel=depth + 1)
