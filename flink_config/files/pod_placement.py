"""On which nodes a pod runs and as whom, in Kubernetes' own form."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from flink_config.files.pod_fields import Field
from flink_config.values import parse_int

_parse_long = partial(parse_int, bits=64)


def toleration(field: Field) -> dict[str, Any]:
    """Flink's option takes the names in any case, and skips those that it does not know."""
    given = {name.lower(): value for name, value in field.pairs().items() if value}
    readers: dict[str, Callable[[Field], Any]] = {
        "key": Field.text,
        "operator": lambda each: each.one_of("", "Equal", "Exists", "Gt", "Lt"),
        "value": Field.text,
        "effect": lambda each: each.one_of("", "NoSchedule", "PreferNoSchedule", "NoExecute"),
        "tolerationSeconds": lambda each: each.parsed(_parse_long),
    }
    read = {name: reader(given[name.lower()]) for name, reader in readers.items() if name.lower() in given}
    if not read.get("key") and read.get("operator") != "Exists":
        raise field.error("this toleration has no key; add one, or write `operator: Exists` to tolerate every taint")
    return read


def node_terms(spec: Field) -> tuple[dict[str, Any], ...]:
    required = spec.get("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return tuple(
        {
            name: [_requirement(each) for each in term.get(name).items()]
            for name in ("matchExpressions", "matchFields")
            if term.get(name)
        }
        for term in required.get("nodeSelectorTerms").items()
    )


def _requirement(field: Field) -> dict[str, Any]:
    operator = field.required("operator").one_of("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    values = [value.text() for value in field.get("values").items()]
    return {"key": field.required("key").text(), "operator": operator, **({"values": values} if values else {})}


def user(spec: Field, container: Field) -> int | None:
    """None for root, as which no trial runs."""
    stated = container.get("securityContext", "runAsUser") or spec.get("securityContext", "runAsUser")
    number = stated.parsed(parse_int) or 0
    if number < 0:
        raise stated.error("a user's id is not negative; correct it")
    return number or None
