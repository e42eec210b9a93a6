"""What a TaskManager's pod says about where and how it runs, beside its image and its limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Volume:
    """What RocksDB's files are on: the node's own disk, memory, or a volume that is claimed from a storage class."""

    kind: Literal["node", "memory", "claim"] = "node"
    size_bytes: int | None = None
    storage_class: str | None = None  # None is the cluster's default


@dataclass(frozen=True)
class Pod:
    """Only what changes a measurement. The placement is in Kubernetes' own form, ready for a pod's spec."""

    environment: Mapping[str, str] = field(default_factory=dict)  # the allocator's and the JVM's variables
    volume: Volume = Volume()
    node_selector: Mapping[str, str] = field(default_factory=dict)
    node_terms: tuple[Mapping[str, Any], ...] = ()  # the nodeSelectorTerms of a required node affinity
    tolerations: tuple[Mapping[str, Any], ...] = ()
    pull_secrets: tuple[str, ...] = ()
    user: int | None = None  # runAsUser, unless that is root
