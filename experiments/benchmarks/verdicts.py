"""How often a confirmation says `change`, for known true gains, noise, drift and deaths.

python -m experiments.benchmarks.verdicts [STUDIES]

Every study has two finalists, and the second is exactly as good as the baseline. That is the hardest case: a search
in which the baseline is best sends up worse finalists, or none. The first is handed over as it is, so a gain that
the search does not find is not counted here.
"""

import math
import random
import statistics
import sys
from contextlib import suppress
from dataclasses import dataclass, replace

from objectives.measurement import Measurement, Soak
from objectives.requirements import Requirements
from tuner.confirmation.contests import Terms
from tuner.experiment.schema import ConfirmSection
from tuner.records.confirmation import Confirmation, Finalist
from tuner.records.setting import Setting
from tuner.study.rerunning import Reruns, TooSlow

_LIMIT = 2 << 30
_REQUIRE = Requirements(_LIMIT, _LIMIT // 10)
_PASSED = Soak(seconds=600, restart_s=5, catch_up_s=5, growth_bytes=0, climbing=False, checkpoints_s=[])
# The machine changes between full and half speed about three times in 50 minutes of 80 s trials.
_SWITCH_CHANCE = 0.08
_SPEED_POWER = 1.5
_HEADROOM_NOISE = 0.015  # of the limit


@dataclass
class Machine:
    gain: float
    noise: float  # of the log of the latency; checkpoint time has half of it
    drifting: bool
    random: random.Random
    marginal: bool = False  # every setting's capacity is exactly what is required
    deaths: float = 0.0  # the share of runs in which any setting is killed
    safer: bool = False  # the first finalist has more headroom, and is never killed
    speed: float = 1.0

    def measure(self, _label: str, setting: Setting) -> Measurement:
        options = setting.options
        if self.drifting and self.random.random() < _SWITCH_CHANCE:
            self.speed = 1.5 - self.speed
        slowdown, own = self.speed**-_SPEED_POWER, 1 - self.gain * (options.get("finalist") == "1")
        safe = self.safer and options.get("finalist") == "1"
        if self.deaths and not safe and self.random.random() < self.deaths:
            return _REQUIRE.judge(
                Measurement(source="measured", outcome="oom_killed", options=options, headroom_bytes=0)
            )
        m = Measurement(
            source="measured",
            outcome="ok",
            options=dict(options),
            latency_p99_ms=100 * own * slowdown * math.exp(self.random.gauss(0, self.noise)),
            checkpoint_s=slowdown * math.exp(self.random.gauss(0, self.noise / 2)),
            headroom_bytes=round(_LIMIT * self.random.gauss(0.35 if safe else 0.25, _HEADROOM_NOISE)),
            rate_eps=1000,
            capacity_eps=(1200 if self.marginal else 12_000)
            / slowdown
            * math.exp(self.random.gauss(0, self.noise / 2)),
            room_bytes=_LIMIT,
            machine_speed=self.speed * math.exp(self.random.gauss(0, 0.02)),
            soak=_PASSED,
        )
        return _REQUIRE.judge(m)


def confirmed(machine: Machine) -> Confirmation:
    finalists = [Finalist(options={"finalist": n}, changes={"finalist": n}, trial=int(n)) for n in "12"]
    confirmation = Confirmation(
        trials=3,
        prefer="latency",
        pairs=ConfirmSection().pairs,
        seed=machine.random.getrandbits(32),
        worker="",
        hardware="",
        finalists=finalists,
        standing=None,
    )
    measure, saved = machine.measure, [confirmation]
    terms = Terms(measure("", Setting(options={})), _REQUIRE, 1.0)
    with suppress(TooSlow):
        Reruns(terms, measure, measure, saved.append, lambda _: None).finish(confirmation)
    return saved[-1]


def _cell(machine: Machine, studies: int) -> str:
    done = [confirmed(replace(machine, random=random.Random(seed))) for seed in range(studies)]
    pairs = statistics.fmean(each.pairs_run for each in done)
    return f"{statistics.fmean(each.verdict == 'change' for each in done):.1%} ({pairs:.0f})"


def main(studies: int) -> None:
    usual = Machine(0, 0.11, True, random.Random())
    print("deaths: share of `change` (mean pairs) with equal settings; at a noise of 0.3; with a safer finalist")
    for deaths in (0.02, 0.05, 0.1):
        equal = replace(usual, deaths=deaths)
        machines = equal, replace(equal, noise=0.3), replace(equal, safer=True)
        print(f"{deaths:.0%}: {'; '.join(_cell(each, studies) for each in machines)}", flush=True)
    print("noise: the same with no gain; on a bound, on a steady machine; with a gain of 20%; of 40%")
    for noise in (0.11, 0.2, 0.3, 0.5):
        equal = replace(usual, noise=noise)
        on_a_bound = replace(equal, marginal=True, drifting=False)
        cells = (
            _cell(each, studies) for each in (equal, on_a_bound, replace(equal, gain=0.2), replace(equal, gain=0.4))
        )
        print(f"{noise}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
