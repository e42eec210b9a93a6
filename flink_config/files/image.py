"""What Flink's official image makes of a container's environment."""

from __future__ import annotations

from functools import partial

from flink_config import keys
from flink_config.files.embedded import embedded_section
from flink_config.files.line_syntax import properties_section
from flink_config.files.model import Entry, Section
from flink_config.files.source import Source
from flink_config.files.templates import with_defaults
from flink_config.files.tree import Node
from flink_config.findings import Finding

SHIPPED_PROCESS_SIZE = "1728m"
_SLOTS_VARIABLE = "TASK_MANAGER_NUMBER_OF_TASK_SLOTS"


def shipped_section() -> Section:
    """The image's own config file, which stands on no line of the user's."""
    return Section("fixed", [Entry(keys.PROCESS_SIZE, SHIPPED_PROCESS_SIZE, start=-1)])


def environment_sections(source: Source, variables: dict[str, Node], *, interpolate: bool) -> list[Section]:
    """The settings in a container's variables, in the order in which the entrypoint applies them."""
    sections = []
    if slots := variables.get(_SLOTS_VARIABLE):
        text = slots.text.removeprefix(_SLOTS_VARIABLE + "=")
        entry = Entry(keys.SLOTS, with_defaults(text) if interpolate else text, slots.start)
        sections.append(Section("fixed", [entry], obstacle=f"{_SLOTS_VARIABLE} sets this key; change it there"))
    if properties := variables.get("FLINK_PROPERTIES"):
        sections.append(embedded_section(source, properties, partial(properties_section, interpolate=interpolate)))
    elif "FLINK_PROPERTIES" in variables:
        message = "FLINK_PROPERTIES gets its value from outside this file, so the figures may be incomplete"
        sections.append(Section("fixed", findings=[Finding("warning", "settings-elsewhere", None, None, message)]))
    return sections
