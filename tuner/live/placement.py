"""Finds the TaskManager that carries the most of a running job's state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Vertex:
    weight: float  # its state, in any unit
    hosts: Sequence[str]  # the TaskManager of each of its subtasks


@dataclass(frozen=True)
class Load:
    """The TaskManager carries `busy_slots / parallelism` of the job's state, and so of its events."""

    taskmanager: str
    busy_slots: int
    parallelism: float


def busiest(vertices: Sequence[Vertex]) -> Load:
    total = sum(vertex.weight for vertex in vertices)
    counts = [Counter(vertex.hosts) for vertex in vertices]
    shares = {
        host: sum(v.weight / total * count[host] / len(v.hosts) for v, count in zip(vertices, counts, strict=True))
        for host in sorted(set().union(*counts))
    }
    host = max(shares, key=shares.__getitem__)
    # A slot is busy with the vertex that has the most state here. A light one may run in further slots.
    _, busy = max(
        (v.weight * count[host] / len(v.hosts), count[host]) for v, count in zip(vertices, counts, strict=True)
    )
    return Load(host, busy, round(busy / shares[host], 6))
