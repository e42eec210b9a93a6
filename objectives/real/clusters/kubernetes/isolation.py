"""Proves that a trial's pod is cut off. Some clusters accept a NetworkPolicy and do not enforce it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flink_config.errors import InputError
from objectives.errors import TrialFaultError
from objectives.real.clusters.kubernetes.api import Api, Refused
from objectives.real.clusters.kubernetes.keeper import StatePod
from objectives.real.clusters.kubernetes.live_pod import Waiting
from objectives.real.clusters.kubernetes.manifests import POLICIES, PROBE_PORT, RUN, STATE_PORT
from objectives.real.clusters.kubernetes.shell import Shell

_CONNECT_S = 1.5  # long enough for a lost packet to be sent again
# A network plugin takes a moment to learn of a new pod.
_TO_OPEN_S, _TO_CLOSE_S = 30.0, 10.0
_PROBES = 3


def await_state_pod(shell: Shell, state: StatePod, waiting: Waiting) -> None:
    if not _comes_to_be(shell, state.address(STATE_PORT), waiting, _TO_OPEN_S, open_=True):
        raise TrialFaultError(
            f"Its pod cannot reach the state pod on port {STATE_PORT}. Allow that between pods labelled {RUN}."
        )


def require_isolation(api: Api, shell: Shell, labels: Mapping[str, str], state: StatePod, waiting: Waiting) -> None:
    """Call it after `await_state_pod`, which shows that the probe's listener is up and that its pod can be reached."""
    try:
        if state.refusal:
            raise state.refusal
        wider = letting_out(api.find(POLICIES), labels)
    except Refused as refusal:
        raise _not_isolated(str(refusal)) from None
    if wider:
        raise _not_isolated(
            f"The NetworkPolicy {wider[0]} lets its pod out. Name a kubernetes.namespace that has no such policy."
        )
    # One silence may be a starved pod or a lost listener, so the two ports have to differ each time in a row.
    for patience_s in (_TO_CLOSE_S, *[0] * (_PROBES - 1)):
        if not _comes_to_be(shell, state.address(PROBE_PORT), waiting, patience_s, open_=False):
            raise _not_isolated(
                "This cluster does not enforce NetworkPolicy: the trial reached a port that its policy forbids."
                " Use a cluster that does, or --runner docker."
            )
        if not _comes_to_be(shell, state.address(STATE_PORT), waiting, 0, open_=True):
            raise TrialFaultError("The state pod stopped answering while the trial's isolation was checked.")


def _not_isolated(cause: str) -> InputError:
    return InputError(
        f"A trial cannot be kept from the systems that this job's code names, so none of it has run. {cause}"
        " Or accept that with --no-isolation."
    )


def _comes_to_be(shell: Shell, address: str, waiting: Waiting, limit_s: float, *, open_: bool) -> bool:
    deadline_s = time.monotonic() + limit_s
    # 0 is a connection, 1 a refusal and 124 no answer. Any other code proves nothing.
    wanted = (b"0\n",) if open_ else (b"1\n", b"124\n")
    while shell.run(f"timeout {_CONNECT_S} bash -c ': <>{address}'; echo $?") not in wanted:
        if time.monotonic() > deadline_s:
            return False
        waiting.pause(0.2)
    return True


def letting_out(policies: Iterable[Any], labels: Mapping[str, str]) -> list[str]:
    """Policies add up. So one of somebody else's can open a way that the probe does not try."""
    return [
        each["metadata"]["name"]
        for each in policies
        if each["metadata"].get("labels", {}).get(RUN) != labels[RUN]
        and "Egress" in each["spec"].get("policyTypes", ())
        and each["spec"].get("egress")
        and _selects(each["spec"].get("podSelector", {}), labels)
    ]


def _selects(selector: Any, labels: Mapping[str, str]) -> bool:
    def holds(key: str, operator: str, values: Sequence[str] = ()) -> bool:
        found = key in labels if operator in ("Exists", "DoesNotExist") else labels.get(key) in values
        return found == (operator in ("In", "Exists"))

    expressions = selector.get("matchExpressions", ())
    return selector.get("matchLabels", {}).items() <= labels.items() and all(holds(**each) for each in expressions)
