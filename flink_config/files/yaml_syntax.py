"""Settings written as a YAML map, flat, nested or mixed."""

from __future__ import annotations

import re

from flink_config.files.model import Entry, Section
from flink_config.files.source import Source
from flink_config.files.tree import Node, parse_documents
from flink_config.findings import Finding, Severity


def map_section(source: Source, root: Node, *, read_by_flink: bool = False) -> Section:
    """The map's leaves under dotted keys. A list becomes items separated by semicolons.

    Flink's own YAML parser is stricter than those of Kubernetes and Helm, and knows no `<<`.
    """
    if root and root.kind != "map":
        raise source.error("expected `key: value` lines here; check the space after each colon", root.start)
    section = Section("yaml", root=root if root else None)

    def report(severity: Severity, code: str, key: str, name: Node, message: str) -> None:
        section.findings.append(Finding(severity, code, key, source.line_at(name.start), message))

    def flatten(parent: Node, prefix: str, trail: tuple[tuple[Node, Node, Node], ...]) -> None:
        seen: dict[str, int] = {}
        for name, node in parent.pairs if read_by_flink else parent.merged_pairs():
            key, steps = prefix + name.text, (*trail, (parent, name, node))
            if read_by_flink and name.text in seen:
                message = f"also on line {seen[name.text]}, and Flink refuses a repeated key; keep one"
                report("error", "duplicate-key", key, name, message)
            seen[name.text] = source.line_at(name.start)
            if name.text == "<<":
                message = "Flink does not merge YAML maps, so these settings are lost; write them out"
                report("warning", "skipped-line", key, name, message)
            elif node.kind == "map":
                flatten(node, key + ".", steps)
            elif node:
                value = ";".join(item.text for item in node.items) if node.kind == "list" else node.text
                section.entries.append(Entry(key, value, name.start, node.span, steps))
            else:
                section.entries.append(Entry(key, "", name.start, node.span, steps))
                effect = "Flink will not start" if read_by_flink else "it is not set"
                message = f"this key has no value, so {effect}; give it one or remove the line"
                report("error" if read_by_flink else "warning", "no-value", key, name, message)

    flatten(root, "", ())
    return section


def config_yaml_section(source: Source, documents: list[Node], span: tuple[int, int]) -> Section:
    if len(documents) > 1:
        raise source.error("Flink reads one YAML document only; remove the `---` above", documents[1].start)
    section = map_section(source, documents[0] if documents else Node("absent"), read_by_flink=True)
    section.span = span
    return section


def embedded_config_yaml(source: Source, text: str, offset: int) -> Section:
    # Still indented as it is in the outer file, a document marker would be read as a word.
    text = re.sub(r"(?m)^( +)---(?=\s*$)", r"\1   ", text, count=1)
    return config_yaml_section(source, parse_documents(source, text, offset), (offset, offset + len(text)))
