"""Failures that the user can do something about."""

import difflib
from collections.abc import Iterable


class DroneStackError(Exception):
    """An expected failure. Its text is one line that names the cause; anything else is a bug."""


class NotFlownError(DroneStackError):
    """The vehicle never left the ground, so what was recorded is not worth keeping."""


EXPECTED = (DroneStackError, OSError, ModuleNotFoundError)  # what the command can put in one line


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a misspelt name, with the nearest valid one or else all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} '{name}': {hint}"
