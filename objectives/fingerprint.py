"""The fields that identify a workload and its built state. docs/stored-format.md lists them.

The names here are part of the stored format. A new field must be None wherever the workload runs as it did before.
"""

from collections.abc import Mapping

from objectives.canonical import digest
from objectives.workloads import Profile, SqlWorkload, Workload


def describe_workload(workload: Workload) -> dict[str, object]:
    if isinstance(workload, SqlWorkload):
        return {
            "kind": "sql",
            "statements": workload.statements,
            "feeds": {name: feed.render(name) for name, feed in workload.feeds.items()},
            "build_events": workload.build_events,
            "options": workload.options,
            "digest": workload.digest,
            "wanted_state_bytes": workload.wanted_state_bytes,
        }
    return {
        "kind": "program",
        "digest": workload.digest,
        "main_class": workload.main_class,
        "prefill_s": workload.prefill_s,
        "network": workload.network,
        "options": workload.options,
    }


def describe_profile(profile: Profile) -> dict[str, object]:
    return {
        "kind": profile.kind,
        "state_bytes": profile.state_bytes,
        "entry_bytes": profile.entry_bytes,
        "compressibility": profile.compressibility,
        "skew": profile.skew,
        "gets": profile.gets,
        "absent_gets": profile.absent_gets,
        "seeks": profile.seeks,
        "writes": profile.writes,
        "column_families": profile.column_families,
        "python": profile.python,
    }


def state_fingerprint(identity: str, workload: Workload, slots: int, shaping: Mapping[str, str]) -> str:
    """The name of a built state's folder. `shaping` holds the options that shape the job's graph."""
    described = {"identity": identity, "workload": describe_workload(workload), "slots": slots, "shaping": shaping}
    return digest(described)[:16]
