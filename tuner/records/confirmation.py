"""What a confirmation stores."""

import statistics
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel

from objectives.measurement import Measurement, Outcome, StoredMeasurement
from objectives.requirements import Requirements
from search_spaces.backends import Backend
from tuner.experiment.schema import LEAST_PAIRS, ConfirmSection, Preference
from tuner.records.context import Verdict
from tuner.records.counters import Effect
from tuner.records.machine_speed import died, failed_for_memory
from tuner.records.setting import Setting
from tuner.records.trial import Entry

Ruling = Literal[
    "better",
    "rescues",
    "no_gain",
    "gives_up",
    "borderline",
    "infeasible",
    "failed_soak",
    "climbing",
    "failed_elsewhere",
]
Rival = Literal["baseline", "standing", "rescuer"]
WINNING = ("better", "rescues")
_LIKE_ROOM = 0.15  # of the limit: a cgroup that is shared with the tuner never leaves exactly the container's room
_USUAL_MISS = 0.75  # of the reruns: a setting that sits on a bound misses it in half of them


class Finalist(Setting):
    trial: int | None  # that it comes from; None for the standing recommendation of another study
    reverted: list[str] = []  # keys that the trial changed to no effect
    # For each key, the predicted loss in the preferred figure from undoing that change alone.
    undoing_costs: dict[str, float] = {}
    costs_in: str | None = None  # the figure of those costs, which is another where latency is at its floor
    effects: dict[str, Effect] = {}  # by key, what a probe without that change showed
    fixed: list[str] = []  # keys that the experiment file sets


class Pair(BaseModel):
    rival: StoredMeasurement
    finalist: StoredMeasurement
    finalist_first: bool


class Basis(BaseModel):
    """What a contest's ruling rests on, besides its pairs."""

    most_pairs: int  # its intervals hold wherever up to this number the pairs stopped
    figure: str  # in which the finalist had to gain: the preferred one, unless latency was tied
    margin: float  # the loss, as a share, that had to be ruled out in the figures that are kept
    kept: list[str]
    not_kept: list[str]
    rival_may_miss_by_chance: bool


class Contest(BaseModel):
    finalist: Finalist
    rival: Rival
    rescuer: Setting | None = None  # the rival, where it is another finalist
    pairs: list[Pair] = []
    soak: StoredMeasurement | None = None
    ruling: Ruling | None = None
    basis: Basis | None = None  # None before the first look, and in a contest that release 0.1.0 ruled
    # Repeated because of the machine. Their figures are not compared, but a failure in them can still count.
    set_aside: list[Pair] = []
    soaks_set_aside: list[StoredMeasurement] = []

    @property
    def finalist_runs(self) -> list[Measurement]:
        return [pair.finalist for pair in (*self.pairs, *self.set_aside)]

    @property
    def rival_runs(self) -> list[Measurement]:
        return [pair.rival for pair in (*self.pairs, *self.set_aside)]

    @property
    def rival_is_unsafe(self) -> bool:
        compared = [pair.rival for pair in self.pairs]
        by_chance = self.basis is not None and self.basis.rival_may_miss_by_chance
        return any(map(died, self.rival_runs)) or (len(compared) >= LEAST_PAIRS and unsafe(compared) and not by_chance)


class Confirmation(BaseModel):
    trials: int  # that the study had
    prefer: Preference
    pairs: int = 0  # these three are the plan's
    soak_s: float = 0
    interval_s: float | None = None
    seed: int = 0  # of the order within the pairs
    worker: str
    hardware: str
    lacks: str | None = None  # what of production's the trials do not have, so that they prove nothing about it
    finalists: list[Finalist]
    # Single trials of the favourite with one change undone, to see which changes matter. Finalists are chosen after.
    to_probe: list[Setting] = []
    probes: list[Entry] = []
    backend: Backend = "rocksdb"  # of its finalists
    # Single trials at full size: of the favourite in TaskManagers of several sizes, or of hashmap.
    sizes: list[Entry] = []
    # The run of today's settings that took turns with each of those. Empty where no timing has to be kept.
    beside_sizes: list[StoredMeasurement] = []
    is_sized: bool = False
    why_not_tried: str | None = None  # as a clause, where its backend could not be tried
    larger: list[Entry] = []  # what is predicted of the first finalist in larger TaskManagers
    standing: Finalist | None
    contests: list[Contest] = []
    baseline_death: Outcome | None = None  # here, or in another run of the same set-up
    finished_s: float | None = None
    verdict: Verdict = "unconfirmed"

    def follows(self, plan: ConfirmSection, prefer: Preference) -> bool:
        return (self.prefer, self.pairs, self.soak_s, self.interval_s) == (prefer, plan.pairs, plan.soak, plan.interval)

    def rival_in(self, contest: Contest) -> Setting | None:
        """None for the baseline."""
        return self.standing if contest.rival == "standing" else contest.rescuer

    @property
    def pairs_run(self) -> int:
        return sum(len(contest.pairs) for contest in self.contests)

    @property
    def against_baseline(self) -> list[Contest]:
        return [contest for contest in self.contests if contest.rival == "baseline"]

    @property
    def winner(self) -> Contest | None:
        """The last to win: a contest that was carried over from an earlier confirmation comes first."""
        return next((each for each in reversed(self.against_baseline) if each.ruling in WINNING), None)

    @property
    def advised(self) -> Contest | None:
        """The contest whose finalist the result shows as a change, proven or not."""
        climbing = (each for each in self.against_baseline if each.ruling == "climbing")
        return self.winner or next(climbing, None)

    @property
    def decisive(self) -> Contest | None:
        """The contest whose figures the result shows."""
        return self.advised or next((each for each in self.against_baseline if each.pairs and each.ruling), None)


def failed_outright(m: Measurement) -> bool:
    """One such run is enough, where a missed timing may be noise."""
    return m.outcome != "ok" or failed_for_memory(m)


def unsafe(reruns: Sequence[Measurement]) -> bool:
    """One death at the limit is enough. A missed requirement may be noise, unless it is the rule."""
    return any(map(died, reruns)) or sum(not m.feasible for m in reruns) >= _USUAL_MISS * len(reruns)


def typical(reruns: Sequence[Measurement], require: Requirements) -> Measurement:
    """The medians of the reruns with the commonest outcome, and the worst of their memory. But one death stands."""
    outcome = statistics.mode(m.outcome for m in list(filter(died, reruns)) or reruns)
    alike = [m for m in reruns if m.outcome == outcome]
    worst = min(alike, key=lambda m: m.headroom_bytes or 0)
    medians = _medians(worst, alike)
    if worst.per_event:
        counters = _medians(worst.per_event, [m.per_event for m in alike if m.per_event])
        medians["per_event"] = worst.per_event.model_copy(update=counters)
    for name in ("checkpoint_phases_s", "phases_s"):
        medians[name] = {
            phase: statistics.median(getattr(m, name).get(phase, value) for m in alike)
            for phase, value in getattr(worst, name).items()
        }
    return require.judge(worst.model_copy(update=medians))


_OF_THE_WORST = ("headroom_bytes", "peak_resident_bytes", "unfilled_cache_bytes")


def _medians(one: BaseModel, alike: Sequence[BaseModel]) -> dict[str, object]:
    """Over `alike`, of each number that `one` has."""
    return {
        name: type(value)(statistics.median(each for m in alike if (each := getattr(m, name)) is not None))
        for name, value in one
        if isinstance(value, int | float) and not isinstance(value, bool) and name not in _OF_THE_WORST
    }


def had_productions_cache(m: Measurement, limit_bytes: int) -> bool:
    return m.room_bytes is not None and abs(m.room_bytes / m.limit_bytes(limit_bytes) - 1) <= _LIKE_ROOM


def median_of_ok(runs: Sequence[Measurement], read: Callable[[Measurement], float | None]) -> float | None:
    """A run that ended early has only cut-off figures."""
    values = [value for m in runs if m.outcome == "ok" and (value := read(m)) is not None]
    return statistics.median(values) if values else None
