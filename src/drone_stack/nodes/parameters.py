"""Settings as ROS parameters: `guidance.speed` is the key `speed` of the section `guidance`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from drone_stack.core.errors import DroneStackError
from drone_stack.core.settings import Section


def flattened(section: Section, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
    """Each setting's dotted name, value (as in JSON) and declaration."""
    values = section.model_dump(mode="json")
    for key, field in type(section).model_fields.items():
        if isinstance(inner := getattr(section, key), Section):
            yield from flattened(inner, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", values[key], field


def nested(parameters: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in sorted(parameters.items()):
        *sections, key = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
            if not isinstance(branch, dict):
                raise DroneStackError(f"{name} lies under another parameter")
        branch[key] = value
    return tree


def show_settings(node: Node, settings: Section) -> None:
    """Declare the settings in use, for `ros2 param`, and refuse changes, which would do nothing."""
    for name, value, field in flattened(settings):
        if not node.has_parameter(name):
            about = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
            node.declare_parameter(name, value, about)
    refusal = SetParametersResult(successful=False, reason="settings are read at start-up")
    node.add_on_set_parameters_callback(lambda _: refusal)
