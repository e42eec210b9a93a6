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
from flink_config.lint import Finding
from tuner import api
from tuner.api import CheckedConfig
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
    configs = api.check(files)
    if json:
        typer.echo(dumps([_as_json(config) for config in configs], indent=2))
    else:
        console = Console(markup=False, emoji=False, highlight=False)
        for config in configs:
            _show(console, config)
        console.print(_summary(configs))
    if any(config.has_errors for config in configs):
        raise typer.Exit(1)


def _as_json(config: CheckedConfig) -> dict[str, object]:
    return {name: value for name, value in asdict(config).items() if name not in ("flink_version", "has_errors")}


def _show(console: Console, config: CheckedConfig) -> None:
    about = " ".join(filter(None, (_FORMATS[config.kind], config.name)))
    if config.flink_version:
        about += f", Flink {config.flink_version}"
    console.print(
        Text.assemble((printable(config.file), "bold underline"), f" ({printable(about)})"),
        soft_wrap=True,
    )
    console.print()
    if config.memory:
        console.print(split_chart(config.memory, config.container_limit_bytes if config.limit_stated else None))
        console.print()
    if config.rocksdb_budget:
        console.print(budget_chart(config.rocksdb_budget, config.slots))
        console.print()
    for finding in config.findings[:_MOST_FINDINGS_SHOWN]:
        console.print(_headline(finding), soft_wrap=True)
        console.print(Padding(Text(printable(finding.message), overflow="fold"), (0, 0, 0, 4), expand=False))
    if (hidden := len(config.findings) - _MOST_FINDINGS_SHOWN) > 0:
        console.print(f"and {hidden} more, which --json lists")
    if config.findings:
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


def _summary(configs: list[CheckedConfig]) -> str:
    counts = Counter(finding.severity for config in configs for finding in config.findings)
    named = ((counts["error"], "error"), (counts["warning"], "warning"), (counts["info"], "note"))
    return ", ".join(f"{count} {name}{'s' * (count != 1)}" for count, name in named if count) or "No findings"
