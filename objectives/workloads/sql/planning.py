"""Runs the planner process on a script."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.secrets import redact_text, secret_values
from objectives.distribution import require_java
from objectives.errors import MachineError
from objectives.workloads.sql.script import read_script
from objectives.workloads.sql.tables import Plan

_LIMIT_S = 600


def plan_script(source: Source, options: Mapping[str, str]) -> Plan:
    script, secrets = read_script(source), secret_values({"script": source.text})
    require_java()
    request = {
        "script": [asdict(statement) for statement in script],
        "options": {key: value for key, value in options.items() if key.startswith("table.")},
    }
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "plan.json")
        environment = {
            **{name: os.environ[name] for name in ("PATH", "JAVA_HOME", "PYTHONPATH") if name in os.environ},
            # Flink's log repeats the DDL, so it goes where it is deleted.
            **dict.fromkeys(("FLINK_LOG_DIR", "TMPDIR", "HOME"), folder),
            "JAVA_TOOL_OPTIONS": f'-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "-Djava.io.tmpdir={folder}"',
            "LANG": "C.UTF-8",
        }
        command = [sys.executable, "-m", "objectives.workloads.sql.planner", str(answer)]
        try:
            done = subprocess.run(
                command,
                input=json.dumps(request),
                env=environment,
                cwd=folder,
                capture_output=True,
                text=True,
                timeout=_LIMIT_S,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"took Flink's planner over {_LIMIT_S} s; tune a part of it", file=source.path) from None
        if not answer.exists():
            cause = redact_text(" ".join(done.stderr.strip().splitlines()[-1:]), secrets)
            raise MachineError(f"Flink's planner did not run ({cause}). It needs Java 11, 17 or 21.")
        plan = Plan.model_validate_json(answer.read_text("utf-8"))
    if plan.error:
        raise InputError(redact_text(plan.error, secrets), file=source.path, line=plan.error_line)
    return plan
