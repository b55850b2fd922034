"""Settings are declared once, beside the code that uses them, with a unit and help text."""

import re
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import pydantic
import yaml
from pydantic.fields import FieldInfo

from drone_stack.core.errors import DroneStackError, unknown_name

MAX_YAML_BYTES = 1_000_000
FALSE_SPACE = re.compile(r"""^(?:[^#"'\n]*[:,-])? *\N{NO-BREAK SPACE}""", re.MULTILINE)

M = TypeVar("M", bound=pydantic.BaseModel)


class Section(pydantic.BaseModel):
    """A group of settings. An unknown key is an error that suggests the nearest."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if values is None:  # a YAML heading with nothing under it
            return {}
        if not isinstance(values, dict):
            return values
        lowered = {str(key).lower(): value for key, value in values.items()}
        for key in lowered.keys() - cls.model_fields.keys():
            raise ValueError(unknown_name("key", key, cls.model_fields))
        return {key: _as_declared(value, cls.model_fields[key]) for key, value in lowered.items()}


def _as_declared(value: Any, field: FieldInfo) -> Any:
    """A choice may be typed in any case, as a key may."""
    options = (field.annotation, *get_args(field.annotation))  # it may be optional
    choices = [c for option in options if get_origin(option) is Literal for c in get_args(option)]
    same = (c for c in choices if isinstance(value, str) and str(c).lower() == value.lower())
    return next(same, value)


def setting(default: Any, unit: str, help: str, **bounds: Any) -> Any:
    return pydantic.Field(default, description=help, json_schema_extra={"unit": unit}, **bounds)


def validated(model: type[M], values: Any, source: object) -> M:
    """`values` as a `model`, or a one-line error that names `source` and the key at fault."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        parts = (str(source), where, first["msg"].removeprefix("Value error, "))
        raise DroneStackError(": ".join(filter(None, parts))) from error


class _Loader(yaml.SafeLoader):
    """Names two mistakes that YAML would take silently, or blame on something else."""

    def check_printable(self, data: str) -> None:
        super().check_printable(data)
        if pasted := FALSE_SPACE.search(data):
            line = data.count("\n", 0, pasted.end()) + 1
            raise DroneStackError(f"line {line}: retype its no-break spaces as plain ones")

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in mapping.value if isinstance(key, yaml.ScalarNode)):
            if (name := key.value.lower()) in seen:
                raise DroneStackError(f"line {key.start_mark.line + 1}: {name} is given twice")
            seen.add(name)
        return mapping


def read_yaml(path: Path) -> Any:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise DroneStackError(f"{path} is over {MAX_YAML_BYTES:,} bytes: too large for YAML here")
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except DroneStackError as error:
        raise DroneStackError(f"{path}, {error}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise DroneStackError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    if values is None:
        raise DroneStackError(f"{path} is empty")
    return values
