"""A workload's recorded trials, and their correction for the machine's speed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from experiments.benchmarks.record_replay import SETTINGS
from experiments.benchmarks.recording import EXPERIMENTS, read_records
from flink_config.options import effective
from objectives.measurement import Measurement, known_fields
from objectives.surrogate.settings import Array
from search_spaces.knob import Value
from search_spaces.presets import LAYOUTS
from tuner.experiment import Experiment, load_experiment
from tuner.records.setting import Point

TIMINGS = ("latency_p99_ms", "checkpoint_s", "capacity_eps")
MAIN = (*TIMINGS, "headroom_bytes")
# What the constraints and the surrogate's calibration read.
OTHERS = (
    "heap_after_gc_share",
    "gc_time_share",
    "latency_median_ms",
    "checkpoint_bytes",
    "state_bytes",
    "cache_hit_rate",
    "compaction_bytes",
)
FIGURES = (*MAIN, *OTHERS)
_CODECS = ("NO", "LZ4", "SNAPPY", "ZSTD")


def recorded_workloads() -> list[str]:
    """Those whose records are complete."""
    names = sorted(path.stem for path in EXPERIMENTS.glob("replay/*.yaml"))
    return [name for name in names if sum(bool(row["point"]) for row in read_records(f"replay-{name}")) >= SETTINGS]


@dataclass(frozen=True)
class Recorded:
    name: str
    experiment: Experiment
    points: list[Point]
    is_baseline: Array
    trials: list[Measurement]

    @classmethod
    def of(cls, name: str) -> "Recorded":
        experiment, rows = load_experiment(EXPERIMENTS / f"replay/{name}.yaml"), read_records(f"replay-{name}")
        points = [row["point"] or baseline_point(experiment) for row in rows]
        is_baseline = np.array([row["point"] is None for row in rows])
        return cls(
            name, experiment, points, is_baseline, [Measurement.model_validate(known_fields(row)) for row in rows]
        )

    @cached_property
    def ok(self) -> Array:
        return np.array([m.outcome == "ok" for m in self.trials])

    @cached_property
    def raw(self) -> Array:
        """The log of each figure, a column each. NaN where a trial did not reach it."""
        values = np.array([[getattr(m, name) or np.nan for name in FIGURES] for m in self.trials], dtype=float)
        values[~self.ok[:, None] & (np.array(FIGURES) != "capacity_eps")] = np.nan
        return np.asarray(np.log(values))

    @cached_property
    def usual_speed(self) -> float:
        return float(np.median([m.machine_speed or np.nan for m in self.trials]))

    @cached_property
    def speeds(self) -> Array:
        """The log of each trial's speed over the usual one."""
        return np.asarray(np.log([(m.machine_speed or np.nan) / self.usual_speed for m in self.trials]))

    @cached_property
    def powers(self) -> Array:
        """Of the speed, for each figure. The baseline's repeats are left out, so that they can test the correction."""
        design = np.column_stack([self.speeds, np.ones(len(self.points)), self.features(self.points)])
        powers = np.zeros(len(FIGURES))
        for column in range(len(TIMINGS)):
            rows = ~self.is_baseline & np.isfinite(self.raw[:, column])
            powers[column] = np.linalg.lstsq(design[rows], self.raw[rows, column])[0][0]
        return powers

    @cached_property
    def corrected(self) -> Array:
        return np.asarray(self.raw - np.outer(self.speeds, self.powers))

    @cached_property
    def at_usual_speed(self) -> list[Measurement]:
        def corrected(m: Measurement, logs: Array) -> Measurement:
            timings = {name: float(np.exp(log)) for name, log in zip(TIMINGS, logs, strict=False) if np.isfinite(log)}
            return m.model_copy(update=timings | {"machine_speed": None})

        return list(map(corrected, self.trials, self.corrected))

    @cached_property
    def persistence(self) -> float:
        """The correlation between neighbouring trials of what neither knobs nor speed explain: unseen drift."""
        design, found = np.column_stack([np.ones(len(self.points)), self.features(self.points)])[self.ok], []
        for y in self.corrected[self.ok, : len(TIMINGS)].T:
            left = y - design @ np.linalg.lstsq(design, y)[0]
            found.append(np.corrcoef(left[1:], left[:-1])[0, 1])
        return max(0.0, float(np.mean(found)))

    def features(self, points: list[Point]) -> Array:
        """The knobs' own values, and nothing that Flink or the surrogate derives from them."""

        def row(point: Point) -> list[float]:
            numbers = [np.log(float(v)) for v in point.values() if not isinstance(v, str | bool)]
            levels = [LAYOUTS[str(point["compression"])][: level + 1][-1] for level in range(3)]
            return [*numbers, float(point["bloom_filter"]), *(level == c for level in levels for c in _CODECS)]

        return np.array([row(point) for point in points], dtype=np.float32)


def baseline_point(experiment: Experiment) -> dict[str, Value]:
    point = {k.name: k.parse(effective(experiment.job.baseline, k.key) or "") for k in experiment.space.knobs}
    assert all(knob.allows(point[knob.name]) for knob in experiment.space.knobs)
    return point
