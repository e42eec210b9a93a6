"""Whether Flink reads a key, and which key was meant when it does not."""

from __future__ import annotations

import difflib

from flink_config import keys
from flink_config.catalogue import VERSIONS, declarations, names_by_version
from flink_config.keys import MEMORY, ROCKSDB
from flink_config.lookup import current_name

# Families whose members are named by the user, a plugin or the operator, not declared in Flink's jars.
_OPEN_PREFIXES = (
    *("metrics.reporter.", "traces.reporter.", "events.reporter.", "external-resource."),
    *("s3.", "s3a.", "s3p.", "fs.", "gs.", "oss.", "azure.", "presto.", "hadoop.", "hive.", "dfs.", "aws."),
    *("flink.hadoop.", "flink.yarn.", "yarn.container.", "containerized.master.env."),
    *("containerized.taskmanager.env.", "kubernetes.operator.", "job.autoscaler.", "kubernetes.internal."),
    *("table.", "python.", "sql-client.", "sql-gateway.", "$internal.", "internal.", "zookeeper."),
    *("security.delegation.token.", "security.kerberos.token.provider.", "cluster.failure-enrichers."),
    *("jobmanager.failure-enrichers.", "high-availability.zookeeper.client.", "pekko.", "akka."),
)
# Read by Flink's shell scripts only.
_SCRIPT_KEYS = frozenset(
    {"env.java.home", "env.hbase.conf.dir", "env.log.level", "taskmanager.compute.numa", "env.java.opts.cli"}
)
# Keys from tuning guides that look too little like the real one for a spelling match.
GUIDE_KEYS = {
    ROCKSDB + "compression": keys.COMPRESSION,
    ROCKSDB + "compression.type": keys.COMPRESSION,
    ROCKSDB + "bottommost.compression": keys.COMPRESSION,
    ROCKSDB + "background.thread.flush": ROCKSDB + "thread.num",
    ROCKSDB + "background.thread.compaction": ROCKSDB + "thread.num",
    ROCKSDB + "metrics": ROCKSDB + "metrics.block-cache-usage",
    MEMORY + "off-heap.size": MEMORY + "task.off-heap.size",
}


def is_known(key: str, flink_version: str | None = None) -> bool:
    """Whether that version of Flink, or any supported one, reads the key."""
    versions = VERSIONS if flink_version is None else (VERSIONS[not flink_version.startswith("1.")],)
    if any(key in names_by_version()[version] for version in versions):
        return True
    if key in _SCRIPT_KEYS or key.startswith(_OPEN_PREFIXES):
        return True
    return map_option_of(key) is not None


def map_option_of(key: str) -> str | None:
    """The map option of which this key is one entry, as in `kubernetes.taskmanager.labels.team`."""
    parts = key.split(".", 12)
    for end in range(1, len(parts)):
        owner = current_name(".".join(parts[:end]))
        if any(option.type == "map" for option in declarations().get(owner, ())):
            return owner
    return None


def suggest(key: str) -> str | None:
    """The key that was probably meant, or None if nothing is close."""
    if key in GUIDE_KEYS:
        return GUIDE_KEYS[key]
    names = {name.lower(): name for names in names_by_version().values() for name in names}
    typed = key.lower()[:200]
    if whole := [name for name in names if name.endswith("." + typed)]:
        whole = [name for name in whole if not name.startswith(keys.FORST)] or whole
        if len(whole) == 1:
            return current_name(names[whole[0]])
    # Comparing every name in full takes tens of milliseconds a key, so shortlist by shared letter triples.
    triples = {typed[i : i + 3] for i in range(len(typed) - 2)}
    shortlist = sorted(names, key=lambda name: (len(name) / 4 - sum(t in name for t in triples), name))[:12]
    for name in difflib.get_close_matches(typed, shortlist, n=3, cutoff=0.8):
        if _differing_parts_are_alike(typed, name):
            return current_name(names[name])
    return None


def _differing_parts_are_alike(typed: str, name: str) -> bool:
    """A long shared prefix makes any two keys of one family look close, so compare what follows it."""
    left, right = typed.split("."), name.split(".")
    while len(left) > 1 and len(right) > 1 and left[0] == right[0]:
        del left[0], right[0]
    return difflib.SequenceMatcher(None, ".".join(left), ".".join(right)).ratio() >= 0.7
