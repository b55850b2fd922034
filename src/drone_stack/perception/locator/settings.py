"""How frames are placed."""

from drone_stack.core.settings import Section, setting


class LocatorSettings(Section):
    align: bool = setting(True, "", "Refine and prove each fix with the keyframe's landmarks")
