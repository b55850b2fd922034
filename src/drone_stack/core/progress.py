"""How long jobs report, without knowing about the terminal."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # a task's name, and the fraction of it that is done


def silent(task: str, fraction: float) -> None:
    """Report nothing."""
