"""Generated rows, from the same code that makes them in a trial."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from objectives.distribution import helper_jar, java_command
from objectives.workloads import SqlWorkload


def generated_rows(
    workload: SqlWorkload, feed: str, count: int, first: int | None = None
) -> list[tuple[str, dict[str, Any]]]:
    """Each with its kind of change, such as +I. By default they are the first that a trial gets."""
    built = workload.build_events
    first = round(built * workload.feeds[feed].share) if first is None else first
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, feed)
        file.write_text(workload.feeds[feed].render(feed), encoding="utf-8")
        command = [
            java_command(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            helper_jar(),
            "flinktuner.Feed",
            file,
        ]
        done = subprocess.run(list(map(str, (*command, built, first, count))), env={}, capture_output=True, check=True)
    return [(line[:2].decode(), json.loads(line[2:])) for line in done.stdout.splitlines()]
