"""Prints docs/reference.md from the declarations in the code."""

import json
from collections.abc import Iterable, Sequence

from drone_stack.core.data import Request
from drone_stack.core.settings import Section
from drone_stack.core.topics import BY_NAME
from drone_stack.messages.codec import message_type
from drone_stack.nodes.alone import Files
from drone_stack.nodes.parameters import flattened
from drone_stack.pipeline.settings import Settings
from drone_stack.simulation.scenario import Scenario


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _settings_table(*sections: tuple[str, Section]) -> str:
    rows = []
    for prefix, section in sections:
        for name, value, field in flattened(section, prefix):
            extra = field.json_schema_extra
            unit = str(extra["unit"]) if isinstance(extra, dict) else ""
            rows.append((f"`{name}`", f"`{json.dumps(value)}`", unit, field.description or ""))
    return _table(("Name", "Default", "Unit", "Meaning"), rows)


def reference() -> str:
    topics = [
        (f"`{t.name}`", message_type(t), t.frame_id, t.help + (" (latched)" if t.latched else ""))
        for t in BY_NAME.values()
        if t.kind is not Request
    ]
    services = [(f"`{t.name}`", t.help) for t in BY_NAME.values() if t.kind is Request]
    parts = (
        "# Topics and settings",
        "Generated from the code by `make reference`.",
        "## Topics",
        _table(("Topic", "Type", "Frame", "Content"), topics),
        "## Services",
        "All are std_srvs/srv/Trigger.",
        _table(("Service", "Effect"), services),
        "## Settings",
        "`a.b` is a ROS parameter, and the key `b` under `a:` in a `--params` file. "
        "A vehicle's file in `config/` changes some of the defaults.",
        _settings_table(("", Settings())),
        "## Further parameters of a node run alone",
        _settings_table(("", Files()), ("sim.", Scenario())),
    )
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
