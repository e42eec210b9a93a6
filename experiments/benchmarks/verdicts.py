"""A simulation: how often a confirmation says `change`, and what gain it reports, when the truth is known.

python -m experiments.benchmarks.verdicts [--studies N] [--noise P99,CHECKPOINT,CAPACITY ...] [--pairs-file FILE]

The code that decides is the product's own. The runs are drawn from a model, and no Flink runs. A noise is the standard
deviation of the log ratio within a pair. FILE gives it from live pairs of identical settings: it is a file of
records in which the production benchmark has run its step `same`.

Every study has two finalists, and the second is exactly as good as the baseline. The first is handed over as it is,
so a gain that the search does not find is not counted here.
"""

import argparse
import json
import math
import random
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from objectives.measurement import Measurement, Soak, known_fields
from objectives.requirements import Requirements
from tuner.confirmation.contests import Terms
from tuner.confirmation.evidence import comparison
from tuner.confirmation.repeats import was_crowded
from tuner.experiment.schema import LEAST_PAIRS, ConfirmSection
from tuner.records.confirmation import Confirmation, Finalist, Pair
from tuner.records.figures import CAPACITY, CHECKPOINT, LATENCY
from tuner.records.setting import Setting
from tuner.study.rerunning import Reruns, TooSlow

_LIMIT = 4 << 30
_REQUIRE = Requirements(_LIMIT, _LIMIT // 10)
_PASSED = Soak(seconds=600, restart_s=5, catch_up_s=5, growth_bytes=0, climbing=False, checkpoints_s=[])
_RATE_EPS = 1000
_DRIFT = 0.1  # of the log of the latency and the checkpoint time, between pairs; the sides of a pair share it
_HEADROOM_NOISE = 0.015  # of the limit
_CROWDED_SLOWDOWN = 3.0
_QUICK_PAIRS = 4


class Noise(NamedTuple):
    latency: float
    checkpoint: float
    capacity: float

    def __str__(self) -> str:
        return ", ".join(f"{each:.2f}" for each in self)


_NOISES = (
    Noise(0.1, 0.05, 0.05),
    Noise(0.15, 0.05, 0.05),
    Noise(0.15, 0.1, 0.1),
    Noise(0.25, 0.1, 0.1),
    Noise(0.4, 0.15, 0.15),
)


@dataclass(frozen=True)
class World:
    """The first finalist's figures, as factors of the baseline's, and what befalls all settings alike."""

    latency: float = 1.0
    checkpoint: float = 1.0
    capacity: float = 1.0
    spare: float = 2.0  # the baseline's capacity, as a factor of the required one
    at_floor: bool = False  # every p99 is Flink's buffer timeout
    deaths: float = 0.0  # the share of runs that are killed
    safer: bool = False  # the first finalist has more headroom, and is never killed
    crowded: float = 0.0  # the share of runs that other programs slow down


@dataclass
class _Machine:
    world: World
    noise: Noise
    draw: random.Random

    def pair(self, sides: Sequence[tuple[str, Setting]], _lead_in: float) -> list[Measurement]:
        drift = math.exp(self.draw.gauss(0, _DRIFT))
        return [self.run(label, setting, drift) for label, setting in sides]

    def run(self, _label: str, setting: Setting, drift: float = 1.0) -> Measurement:
        world, draw, options = self.world, self.draw, dict(setting.options)
        own = world if options.get("finalist") == "1" else World()
        if not own.safer and draw.random() < world.deaths:
            return _REQUIRE.judge(Measurement(source="measured", outcome="oom_killed", options=options))
        slowdown = _CROWDED_SLOWDOWN if draw.random() < world.crowded else 1.0
        latency, checkpoint, capacity = (math.exp(draw.gauss(0, each / math.sqrt(2))) for each in self.noise)
        p99_ms = draw.uniform(101, 105) if world.at_floor else 2000 * own.latency * drift * latency
        m = Measurement(
            source="measured",
            outcome="ok",
            options=options,
            latency_p99_ms=p99_ms * slowdown,
            checkpoint_s=own.checkpoint * drift * checkpoint * slowdown,
            headroom_bytes=round(_LIMIT * draw.gauss(0.35 if own.safer else 0.25, _HEADROOM_NOISE)),
            rate_eps=_RATE_EPS,
            capacity_eps=_REQUIRE.needed_capacity_eps(_RATE_EPS) * world.spare * own.capacity * capacity / slowdown,
            room_bytes=_LIMIT,
            crowded_share=1 - 1 / slowdown,
            soak=_PASSED,
        )
        return _REQUIRE.judge(m)


def confirmed(world: World, noise: Noise, seed: int, most_pairs: int = ConfirmSection().pairs) -> Confirmation:
    """A confirmation that a busy machine stops is run again, as the user is told to."""
    finalists = [Finalist(options={"finalist": n}, changes={"finalist": n}, trial=int(n)) for n in "12"]
    machine = _Machine(world, noise, random.Random(seed))
    fields = {"trials": 3, "prefer": "latency", "pairs": most_pairs, "seed": seed, "worker": "", "hardware": ""}
    saved = [Confirmation.model_validate(fields | {"finalists": finalists, "standing": None})]
    terms = Terms(machine.run("", Setting(options={})), _REQUIRE, None)
    while not saved[-1].finished_s:
        with suppress(TooSlow):
            Reruns(terms, machine.pair, machine.run, saved.append, lambda _: None).finish(saved[-1])
    return saved[-1]


def noise_in(path: Path) -> Noise:
    """Pairs that the confirmation would not compare are left out."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    sides = [side for row in rows if row.get("step") == "same pair" for side in row["runs"]]
    runs = [Measurement.model_validate(known_fields(side)) for side in sides]
    pairs = [Pair(rival=a, finalist=b, finalist_first=False) for a, b in zip(runs[::2], runs[1::2], strict=True)]
    pairs = [pair for pair in pairs if pair.rival.outcome == pair.finalist.outcome == "ok" and not was_crowded(pair)]
    scatter = []
    for figure in (LATENCY, CHECKPOINT, CAPACITY):
        ratios = [a / b for pair in pairs if (a := figure.of(pair.rival)) and (b := figure.of(pair.finalist))]
        if len(ratios) < LEAST_PAIRS:
            raise ValueError(f"{path} has {len(ratios)} sound pairs with {figure.title}; {LEAST_PAIRS} are needed")
        scatter.append(math.sqrt(statistics.fmean(math.log(ratio) ** 2 for ratio in ratios)))  # the true mean is zero
    return Noise(*scatter)


def _changes(done: Sequence[Confirmation]) -> str:
    return f"{statistics.fmean(each.verdict == 'change' for each in done):.1%} ({_pairs(done)})"


def _pairs(done: Sequence[Confirmation]) -> str:
    return f"{statistics.fmean(each.pairs_run for each in done):.1f}"


def _first_wins(done: Sequence[Confirmation]) -> list[Confirmation]:
    return [each for each in done if each.winner and each.winner.finalist.trial == 1]


def _wins(done: Sequence[Confirmation]) -> str:
    return f"{len(_first_wins(done)) / len(done):.1%} ({_pairs(done)})"


def _quick_wins(done: Sequence[Confirmation]) -> str:
    return f"{sum(each.pairs_run <= _QUICK_PAIRS for each in _first_wins(done)) / len(done):.0%}"


def _rejected(done: Sequence[Confirmation]) -> str:
    return f"{statistics.fmean(each.contests[0].ruling == 'infeasible' for each in done):.1%}"


def _reported(done: Sequence[Confirmation]) -> str:
    gains = [-(comparison(each.contests[0], _LIMIT)[0].change or 0) for each in _first_wins(done)]
    if not gains:
        return "-"
    return f"{statistics.fmean(gains):.1%} ({statistics.fmean(abs(each - 0.2) <= 0.05 for each in gains):.0%})"


def _covered(done: Sequence[Confirmation]) -> str:
    intervals = (comparison(each.contests[0], _LIMIT)[0].interval for each in done)
    return f"{statistics.fmean(ends[0] <= -0.2 <= ends[1] for ends in intervals if ends):.1%}"


_GAIN, _CLEAR = World(latency=0.8), World(latency=0.4, capacity=1.4)
_NEAR_A_BOUND = World(latency=0.6, spare=1.03)
_ROWS = (
    ("Identical settings: `change`", World(), _changes),
    ("The same, at the latency floor", World(at_floor=True), _changes),
    ("The same, with capacity on its bound", World(spare=1.0), _changes),
    ("The same, with 5% of runs killed", World(deaths=0.05), _changes),
    ("The same, with 15% of runs crowded", World(crowded=0.15), _changes),
    ("p99 -20%: wins", _GAIN, _wins),
    ("Its mean reported gain (share within 5 points)", _GAIN, _reported),
    ("Its interval holds the truth", _GAIN, _covered),
    ("p99 -60%, capacity +40%: wins", _CLEAR, _wins),
    (f"It wins within {_QUICK_PAIRS} pairs", _CLEAR, _quick_wins),
    ("The same, with checkpoints 20% faster", replace(_CLEAR, checkpoint=0.8), _quick_wins),
    ("At the latency floor, capacity +40%: wins", World(at_floor=True, capacity=1.4), _wins),
    ("p99 -40%, checkpoints 10% slower: wins", World(latency=0.6, checkpoint=1.1), _wins),
    ("p99 -60%, checkpoints 10% slower: wins", replace(_CLEAR, checkpoint=1.1), _wins),
    ("p99 -60%, checkpoints 25% slower: wins", replace(_CLEAR, checkpoint=1.25), _wins),
    ("p99 -40%, capacity 3% inside its bound: wins", _NEAR_A_BOUND, _wins),
    ("It is ruled `infeasible`", _NEAR_A_BOUND, _rejected),
    ("p99 -40%, capacity 10% short: wins", World(latency=0.6, capacity=0.45), _wins),
    ("A safer finalist, with 5% of other runs killed: wins", World(deaths=0.05, safer=True), _wins),
)


def main(noises: Sequence[Noise], studies: int, most_pairs: int) -> None:
    print(
        f"Simulated: {studies} studies a cell, up to {most_pairs} pairs a contest. In brackets: a study's mean pairs.\n"
    )
    print("| Noise of p99, checkpoint, capacity |", *(f"{noise} |" for noise in noises))
    print("|---" * (len(noises) + 1) + "|")
    last, columns = None, list[list[Confirmation]]()
    for title, world, cell in _ROWS:
        if world != last:
            last, columns = world, [[confirmed(world, n, seed, most_pairs) for seed in range(studies)] for n in noises]
        print(f"| {title} |", *(f"{cell(done)} |" for done in columns), flush=True)


def _noise(text: str) -> Noise:
    return Noise(*map(float, text.split(",")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--most-pairs", type=int, default=ConfirmSection().pairs)
    parser.add_argument("--noise", type=_noise, nargs="+", default=[], metavar="P99,CHECKPOINT,CAPACITY")
    parser.add_argument("--pairs-file", type=Path, metavar="FILE")
    given = parser.parse_args()
    try:
        live = [noise_in(given.pairs_file)] if given.pairs_file else []
    except (OSError, ValueError) as error:
        parser.error(str(error))
    main([*live, *given.noise] or _NOISES, given.studies, given.most_pairs)
