"""Sorts each table's rows into roles: one for each set of conditions that cannot be met together with another."""

import random
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from objectives.workloads.sql.data.conditions import Solver, Wishes, with_wishes
from objectives.workloads.sql.query import Query
from objectives.workloads.sql.query.expressions import Column, refs_in

# Ways to meet a role's conditions, such as the values of an IN list. Its rows take them in turn.
Role = list[Wishes]
_WAYS = 48


def roles_by_feed(
    query: Query, solver: Solver, keys: Collection[Column], chance: random.Random
) -> dict[str, list[Role]]:
    roles: dict[str, list[Role]] = defaultdict(list)
    for rows, conditions in dict.fromkeys((flow.rows, flow.conditions) for flow in query.flows):
        if solver.passing(conditions, {}) is None:  # as where one arm of a union cannot pass a later filter
            continue
        ways = [found for _ in range(_WAYS) if (found := solver.passing(conditions, {})) is not None]
        for row, feed in enumerate(rows):
            role: Role = [{replace(ref, row=0): wish for ref, wish in way.items() if ref.row == row} for way in ways]
            _add(roles[feed], role or [{}])
    for feed in (*query.scanned, *query.looked_up):
        # A key that took a CASE's constant would no longer meet its partners, nor fill the state.
        choices = [
            arms
            for arms in query.choices
            if (refs := refs_in(*arms)) and all(ref.column.feed == feed and ref.column not in keys for ref in refs)
        ]
        roles[feed] = [(role * _WAYS)[:_WAYS] for role in roles[feed] or [[{}]]]
        for role in roles[feed]:
            for n, arms in ((n, arms) for n in range(_WAYS) for arms in chance.sample(choices, len(choices))):
                role[n] = solver.passing([chance.choice(arms)], role[n]) or role[n]
    return dict(roles)


def _add(roles: list[Role], new: Role) -> None:
    for index, role in enumerate(roles):
        if (both := _merged(role, new)) and _merged(new, role):
            roles[index] = both
            return
    roles.append(new)


def _merged(role: Role, other: Role) -> Role | None:
    """None unless each of its ways goes with one of the other's."""
    merged = []
    for n, way in enumerate((role * _WAYS)[:_WAYS]):
        candidates = (with_wishes(way, other[(n + step) % len(other)].items()) for step in range(len(other)))
        if (both := next((each for each in candidates if each is not None), None)) is None:
            return None
        merged.append(both)
    return merged
