"""A mission file: a version and a list of steps."""

import itertools
from pathlib import Path
from typing import Any, Literal, get_args

import pydantic

from drone_stack.core.errors import unknown_name
from drone_stack.core.settings import Section, read_yaml, validated

Step = Literal["take_off", "follow_route", "return", "explore", "land_safely", "land_here"]
LANDINGS = ("land_safely", "land_here")
MAX_STEPS = 100


class Mission(Section):
    version: Literal[1] = 1
    steps: tuple[Step, ...] = pydantic.Field(max_length=MAX_STEPS)

    @pydantic.field_validator("steps", mode="before")
    @classmethod
    def _spelling(cls, steps: Any) -> Any:
        """`Take off` and `take-off` are `take_off`."""
        if not isinstance(steps, list | tuple) or not all(isinstance(s, str) for s in steps):
            raise ValueError("must be a list of words, such as [take_off, land_here]")
        names = ["_".join(step.lower().replace("-", " ").split()) for step in steps]
        for name in set(names) - set(get_args(Step)):
            raise ValueError(unknown_name("step", name, get_args(Step)))
        return names

    @pydantic.field_validator("steps")
    @classmethod
    def _order(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if len(steps) < 2 or steps[0] != "take_off" or steps[-1] not in LANDINGS:
            raise ValueError("must begin with take_off, and end with land_safely or land_here")
        for before, step in itertools.pairwise(steps[:-1]):
            if step == "take_off" or step in LANDINGS:
                raise ValueError(f"{step} cannot come in the middle of a mission")
            if step == "return" and before != "follow_route":
                raise ValueError("return must come straight after follow_route")
        return steps


def load_mission(path: Path) -> Mission:
    return validated(Mission, read_yaml(path), path)
