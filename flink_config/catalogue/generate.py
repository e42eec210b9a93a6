"""Rebuilds options.jsonl by reflection over the jars of two Flink distributions. Needs a JDK.

python -m flink_config.catalogue.generate FLINK_1_20_HOME FLINK_2_HOME
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from flink_config.catalogue import DATA_FILE, VERSIONS

# These classes declare what goes in a table's WITH clause or a hint, not in Flink's configuration.
_NOT_CONFIGURATION = re.compile(
    r"Connector|Format|Factory(Util|Options)|Hint|Catalog|Lookup|RuntimeConfig|Table(Sink|Source)"
    r"|DynamicTable|Common(Module|Secret)|\.StreamConfig$"
)


def declared_in(home: Path) -> dict[str, dict[str, Any]]:
    """The facts of each option that this distribution declares."""
    jars = [str(jar) for folder in ("lib", "opt") for jar in sorted((home / folder).glob("*.jar"))]
    dumper = str(Path(__file__).with_name("DumpOptions.java"))
    command = ["java", "-cp", os.pathsep.join(jars), dumper, *jars]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    found: dict[str, dict[str, Any]] = {}
    # A key can be declared twice; the declaration that is not deprecated is the one Flink reads.
    for row in sorted(rows, key=lambda row: row["deprecated"]):
        key, owner = row.pop("key"), row.pop("owner")
        if "." in key and (key.startswith("source.") or not _NOT_CONFIGURATION.search(owner)):
            found.setdefault(key, {name: fact for name, fact in row.items() if fact})
    return found


def catalogue_lines(homes: list[Path]) -> list[str]:
    """One line for each key, or one for each version where the versions differ."""
    by_version = dict(zip(VERSIONS, map(declared_in, homes), strict=True))
    lines = []
    for key in sorted({key for options in by_version.values() for key in options}):
        variants: dict[str, list[str]] = {}
        for version, options in by_version.items():
            if key in options:
                variants.setdefault(json.dumps(options[key]), []).append(version)
        for facts, versions in variants.items():
            lines.append(json.dumps({"key": key, "versions": versions, **json.loads(facts)}))
    return lines


if __name__ == "__main__":
    if len(sys.argv) != 1 + len(VERSIONS):
        sys.exit(__doc__)
    DATA_FILE.write_text("\n".join(catalogue_lines([Path(home) for home in sys.argv[1:]])) + "\n")
