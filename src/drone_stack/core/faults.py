"""Which of the devices' diagnostics are worth telling a person."""

from drone_stack.core.data import Diagnostic


class DeviceFaults:
    def __init__(self) -> None:
        self._ailing = {"mission"}  # whose state already tells of its troubles

    def is_new(self, health: Diagnostic) -> bool:
        """True when a device goes wrong, and not again until it has been well."""
        new = not health.ok and health.source not in self._ailing
        if new:
            self._ailing.add(health.source)
        elif health.ok and health.source != "mission":
            self._ailing.discard(health.source)
        return new
