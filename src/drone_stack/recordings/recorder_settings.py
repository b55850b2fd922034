"""Settings of the `recorder` stage."""

from drone_stack.core.settings import Section, setting


class RecorderSettings(Section):
    exact: bool = setting(
        True, "", "Keep the frames that stages read as PNG, so that a replay repeats the flight"
    )
