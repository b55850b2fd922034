"""What `doctor --calibrate` has measured, and the file that keeps it."""

from pathlib import Path
from typing import ClassVar, Literal, Self

import yaml

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.settings import Section, read_yaml, validated


class Measured(Section):
    command: ClassVar[str]  # that measures it

    version: Literal[1]

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """None if it has not been measured."""
        if not file.exists():
            return None
        try:
            return validated(cls, read_yaml(file), file)
        except DroneStackError as error:
            remedy = f"correct it, or remove it and run {cls.command}"
            raise DroneStackError(f"{error}: {remedy}") from error

    def write(self, file: Path) -> None:
        values = self.model_dump(mode="json")
        with written_whole(file) as scratch:
            scratch.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
