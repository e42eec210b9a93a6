"""Settings written as a YAML map, flat, nested or mixed."""

from __future__ import annotations

import re

from flink_config.files.model import Entry, Section
from flink_config.files.source import Source
from flink_config.files.tree import Node, parse_documents
from flink_config.findings import Finding


def map_section(source: Source, root: Node) -> Section:
    """The map's leaves under dotted keys. A list becomes items separated by semicolons."""
    if root and root.kind != "map":
        raise source.error("expected `key: value` lines here; check the space after each colon", root.start)
    section = Section("yaml", root=root if root else None)
    _flatten(source, section, root, "", ())
    return section


def config_yaml_section(source: Source, documents: list[Node], span: tuple[int, int]) -> Section:
    """A config.yaml, which Flink reads more strictly than other YAML tools do."""
    if len(documents) > 1:
        raise source.error("Flink reads one YAML document only; remove the `---` above", documents[1].start)
    section = map_section(source, documents[0] if documents else Node("absent"))
    section.span = span
    if section.root:
        _report_repeats(source, section, section.root, "")
    return section


def embedded_config_yaml(source: Source, text: str, offset: int) -> Section:
    # Still indented as it is in the outer file, a document marker would be read as a word.
    text = re.sub(r"(?m)^( +)---(?=\s*$)", r"\1   ", text, count=1)
    return config_yaml_section(source, parse_documents(source, text, offset), (offset, offset + len(text)))


def _flatten(
    source: Source, section: Section, parent: Node, prefix: str, trail: tuple[tuple[Node, Node, Node], ...]
) -> None:
    for name, node in parent.merged_pairs():
        key, steps = prefix + name.text, (*trail, (parent, name, node))
        if node.kind == "map":
            _flatten(source, section, node, key + ".", steps)
        elif node:
            value = ";".join(item.text for item in node.items) if node.kind == "list" else node.text
            section.entries.append(Entry(key, value, name.start, node.span, steps))
        else:
            section.entries.append(Entry(key, "", name.start, node.span, steps))
            message = "this key has no value, so it is not set; give it one or remove the line"
            section.findings.append(Finding("warning", "no-value", key, source.line_at(name.start), message))


def _report_repeats(source: Source, section: Section, parent: Node, prefix: str) -> None:
    seen: dict[str, int] = {}
    for name, node in parent.pairs:
        line = source.line_at(name.start)
        if name.text in seen:
            message = (
                f"also on line {seen[name.text]}, and Flink refuses a config.yaml that repeats a key; "
                "keep one"
            )
            section.findings.append(Finding("error", "duplicate-key", prefix + name.text, line, message))
        seen[name.text] = line
        _report_repeats(source, section, node, f"{prefix}{name.text}.")
