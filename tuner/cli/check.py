"""`flink-tuner check`: explains and lints Flink configuration."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from flink_config.errors import printable
from flink_config.files import read_configs
from flink_config.lint import Finding, Review, review
from tuner.cli.arguments import Json
from tuner.cli.memory_chart import budget_chart, split_chart

_FORMATS = {
    "flink-conf": "flink-conf.yaml",
    "config-yaml": "config.yaml",
    "flinkdeployment": "FlinkDeployment",
    "configmap": "Kubernetes manifests",
    "compose": "Compose service",
    "helm": "Helm values",
    "sql": "SQL script",
}
_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_MOST_FINDINGS_SHOWN = 100


def check(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help=("flink-conf.yaml, config.yaml, FlinkDeployment, ConfigMap, Compose file, Helm values or SQL."),
            readable=False,
        ),
    ],
    json: Json = False,
) -> None:
    """Explain how Flink configuration divides memory, and report what is wrong with it."""
    reviews = [review(config) for path in files for config in read_configs(path)]
    if json:
        typer.echo(dumps([_as_json(result) for result in reviews], indent=2))
    else:
        console = Console(markup=False, emoji=False, highlight=False)
        for result in reviews:
            _show(console, result)
        console.print(_summary(reviews))
    if any(result.has_errors for result in reviews):
        raise typer.Exit(1)


def _as_json(result: Review) -> dict[str, object]:
    config = result.config
    return {
        "file": str(config.path),
        "kind": config.kind,
        "name": config.name,
        "container_limit_bytes": config.limit_bytes,
        "limit_stated": config.limit_stated,
        "slots": config.slots,
        "memory": result.split and asdict(result.split),
        "rocksdb_budget": result.budget and asdict(result.budget),
        "findings": [asdict(finding) for finding in result.findings],
    }


def _show(console: Console, result: Review) -> None:
    config = result.config
    about = " ".join(filter(None, (_FORMATS[config.kind], config.name)))
    if config.flink_version:
        about += f", Flink {config.flink_version}"
    console.print(
        Text.assemble((printable(str(config.path)), "bold underline"), f" ({printable(about)})"),
        soft_wrap=True,
    )
    console.print()
    if result.split:
        console.print(split_chart(result.split, config.limit_bytes if config.limit_stated else None))
        console.print()
    if result.budget:
        console.print(budget_chart(result.budget, config.slots))
        console.print()
    for finding in result.findings[:_MOST_FINDINGS_SHOWN]:
        console.print(_headline(finding), soft_wrap=True)
        console.print(Padding(Text(printable(finding.message), overflow="fold"), (0, 0, 0, 4), expand=False))
    if (hidden := len(result.findings) - _MOST_FINDINGS_SHOWN) > 0:
        console.print(f"and {hidden} more, which --json lists")
    if result.findings:
        console.print()


def _headline(finding: Finding) -> Text:
    place = ": ".join(
        filter(None, (f"line {finding.line}" if finding.line else None, finding.key and printable(finding.key)))
    )
    return Text.assemble(
        (finding.severity, _COLOURS[finding.severity]),
        f" {place}" if place else "",
        (f" [{finding.code}]", "dim"),
    )


def _summary(reviews: list[Review]) -> str:
    counts = Counter(finding.severity for result in reviews for finding in result.findings)
    named = ((counts["error"], "error"), (counts["warning"], "warning"), (counts["info"], "note"))
    return ", ".join(f"{count} {name}{'s' * (count != 1)}" for count, name in named if count) or "No findings"
