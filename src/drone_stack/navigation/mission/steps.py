"""A mission file: a version and a list of steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

import pydantic
import yaml

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.settings import Section, read_yaml, validated

Action = Literal[
    "take_off", "follow_route", "return", "explore", "hold", "land_safely", "land_here"
]
LANDINGS = ("land_safely", "land_here")
TIMED = ("hold", "explore")
MAX_STEPS = 100
MAX_STEP_S = 3600.0


class Step(Section):
    """In a file, a word such as `take_off`, or a word with its seconds: `hold: 5`."""

    action: Action
    seconds: float | None = pydantic.Field(None, gt=0, le=MAX_STEP_S)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_keys(cls, step: Any) -> Any:
        if isinstance(step, Step) or (
            isinstance(step, dict) and step.keys() == {*cls.model_fields}
        ):
            return step
        step = {step: None} if isinstance(step, str) else step
        if not isinstance(step, dict) or len(step) != 1:
            raise ValueError("a step is a word, such as take_off, or one with seconds: hold: 5")
        ((word, seconds),) = step.items()
        action = "_".join(str(word).lower().replace("-", " ").split())  # as in `Take off`
        if action not in get_args(Action):
            raise ValueError(unknown_name("step", action[:40], get_args(Action)))
        if isinstance(seconds, bool):
            raise ValueError(f"{action} takes a number of seconds, not a yes or no")
        return {"action": action, "seconds": seconds}

    @pydantic.model_validator(mode="after")
    def _timing(self) -> Self:
        if self.action == "hold" and self.seconds is None:
            raise ValueError("hold needs its seconds, as in hold: 5")
        if self.action not in TIMED and self.seconds is not None:
            raise ValueError(f"{self.action} takes no seconds")
        return self


class Mission(Section):
    version: Literal[1] = 1
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, *steps: str | dict[str, float]) -> "Mission":
        """From steps as they are written in a file."""
        return cls.model_validate({"steps": steps})

    @property
    def actions(self) -> list[Action]:
        return [step.action for step in self.steps]

    @property
    def begins_in_the_air(self) -> bool:
        return self.actions[0] != "take_off"

    @pydantic.model_validator(mode="after")
    def _order(self) -> Self:
        if mistake := _misplaced(self.actions):
            raise ValueError(mistake[1])
        return self


def _misplaced(actions: Sequence[Action]) -> tuple[int, str] | None:
    """The index of the first step that is out of order, and why."""
    if not actions:
        return 0, "a mission needs a step"
    for index, action in enumerate(actions):
        moves = [earlier for earlier in actions[:index] if earlier != "hold"]
        if index >= MAX_STEPS:
            return index, f"a mission has at most {MAX_STEPS} steps"
        if (action == "take_off" and index) or (action in LANDINGS and index < len(actions) - 1):
            return index, f"{action} cannot come in the middle of a mission"
        if action == "follow_route" and action in moves and moves[-1] != "return":
            return index, "a route can be followed again only after return"
        if action == "return" and moves[-1:] != ["follow_route"]:
            return index, "return must come after follow_route, with only holds between"
    if actions[-1] not in LANDINGS:
        return len(actions) - 1, "a mission must end with land_safely or land_here"
    return None


def load_mission(path: Path) -> Mission:
    """A mistake is reported with its line."""
    values = read_yaml(path)
    root = yaml.compose(path.read_bytes(), yaml.SafeLoader)

    assert root is not None  # an empty file has been refused

    def where(node: yaml.Node) -> str:
        return f"{path}, line {node.start_mark.line + 1}"

    if not isinstance(root, yaml.MappingNode):
        raise DroneStackError(f"{where(root)}: a mission is `steps:` and a list of steps")
    nodes: dict[str, yaml.Node] = {}
    for key, node in root.value:
        name = str(key.value).lower()
        if name not in Mission.model_fields:
            raise DroneStackError(
                f"{where(key)}: {unknown_name('key', name, Mission.model_fields)}"
            )
        nodes[name] = node
    given = {key.lower(): value for key, value in values.items()}
    if given.get("version", 1) not in (1, "1"):
        raise DroneStackError(f"{where(nodes['version'])}: only version 1 can be read")
    listed = nodes.get("steps", root)
    if not isinstance(listed, yaml.SequenceNode) or not listed.value:
        raise DroneStackError(f"{where(listed)}: steps must be a list: [take_off, land_here]")
    written = zip(given["steps"][: MAX_STEPS + 1], listed.value, strict=False)
    steps = tuple(validated(Step, step, where(node)) for step, node in written)
    if mistake := _misplaced([step.action for step in steps]):
        raise DroneStackError(f"{where(listed.value[mistake[0]])}: {mistake[1]}")
    return Mission(steps=steps)
