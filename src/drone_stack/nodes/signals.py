"""SIGINT and SIGTERM as a request to land, not as the end of the process."""

import signal


def caught_signals() -> list[int]:
    """From now on, the list of the stop signals that this process has had."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: caught.append(number))
    return caught
