"""One worker's part in a study: it claims a setting, measures it and records it, until the trials are done."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from objectives.measurement import Measurement
from objectives.request import TrialRequest
from objectives.runner import Runner, RunnerName
from search_spaces.backends import backend_of
from tuner.experiment import Experiment
from tuner.records import machine_speed
from tuner.records.context import METHOD, Context
from tuner.records.fingerprint import set_up
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.distributions import distributions
from tuner.search.guided import GuidedSampler
from tuner.search.insight import expectations
from tuner.search.model_fitter import ModelFitter
from tuner.search.proposals import Proposer, tpe_sampler
from tuner.storage.catalogue import record_failure
from tuner.storage.claims import Claim, Claims
from tuner.storage.study_handle import StudyHandle
from tuner.study.listener import Listener
from tuner.study.machine import host
from tuner.study.retrying import attempts, unbroken
from tuner.study.runners import settle_pace
from tuner.study.scaling import Miniatures
from tuner.study.subject import subject_of
from tuner.study.target import target_of


@dataclass
class Study:
    experiment: Experiment
    runner_name: RunnerName
    runner: Runner
    handle: StudyHandle
    claims: Claims
    listener: Listener
    seed: int
    earlier: Sequence[Entry] = ()  # the trials of another study of the job, to start warm from

    def __post_init__(self) -> None:
        self.measures = self.runner_name != "surrogate"
        self.backend = backend_of(self.experiment.job.baseline)
        self.hardware = self.runner.hardware() if self.measures else None
        self._miniatures = Miniatures(self.experiment, self.runner, self.hardware, self.listener.notice)
        self._distributions = distributions(self.experiment.space)
        with self.claims.alone("start", lambda: self.listener.notice("Waiting for the worker that starts the study.")):
            self.context = self._current_context()
            self.handle.write("context", self.context)
            self.handle.recover(self._distributions, {claim.token for claim in self.claims.of_others("trial")})
        others = sorted({each.hardware for each in self.handle.refresh() if each.hardware} - {self.hardware})
        if others:
            self.listener.notice(
                f"The trials' machine ({self.hardware}) is unlike that of earlier trials ({'; '.join(others)})."
                " Its trials get a baseline of their own."
            )

    def _current_context(self) -> Context:
        experiment, baseline, stored = self.experiment, self.experiment.baseline, self.handle.read().context
        pace = stored.pace if stored else unbroken(lambda: settle_pace(experiment, self.runner), self.listener.notice)
        stored = self.handle.read().context  # another worker's, if this one was taken for dead meanwhile
        return Context(
            name=experiment.spec.name,
            runner=self.runner_name,
            method=METHOD,
            pace=stored.pace if stored else pace,
            created_s=stored.created_s if stored else time.time(),
            updated_s=time.time(),
            prefer=experiment.spec.prefer,
            require=experiment.job.require,
            container=baseline.container,
            production=baseline.production,
            production_options=baseline.production_options,
            production_version=baseline.flink_version,
            baseline_notes=baseline.notes,
            subject=subject_of(experiment, self.runner_name),
            set_up=set_up(experiment, self.runner.identity(experiment.job)),
            remote_storage_modelled=experiment.job.checkpoint_bandwidth is not None,
            target=target_of(experiment),
        )

    @cached_property
    def fitter(self) -> ModelFitter:
        return ModelFitter(self.experiment, self.earlier, holds=partial(self.runner.holds, self.experiment.job))

    @property
    def trial_s(self) -> float:
        """How long the longest recent trial of the latest one's scale took."""
        recent = self.handle.entries[-50:]
        return max((sum(each.phases_s.values()) for each in recent if each.scale == recent[-1].scale), default=0.0)

    def search(self, trials: int, has_time: Callable[[], bool]) -> Iterator[Entry]:
        """Ends when all workers together have `trials`, or time is up. The first baseline is always begun."""
        # Guided by the surrogate, a search of the surrogate would only be told what it already knows.
        sampler = (lambda seed: GuidedSampler(self.fitter, seed)) if self.measures else tpe_sampler
        proposer = Proposer(self.experiment, sampler, self.seed, forgetful=not self.measures)
        while True:
            pending, entries = self._pending(), self.handle.entries
            if len(entries) >= trials or (entries and not has_time()):
                return
            known = len(entries)
            setting = self._next(proposer, pending) if known + len(pending) < trials else None
            entry = None
            if setting:
                # Each kind of hardware has its own baseline.
                key = setting.key if setting.params else f"baseline on {self.hardware}"
                with self.claims.claiming("trial", key, setting.params) as claim:
                    pending = self._pending()
                    taken = any(each.key == key for each in pending) or setting.options in (
                        each.options for each in entries[known:]
                    )
                    if not taken and len(entries) + len(pending) < trials:
                        entry = self.handle.add(self.measure(setting, claim.token), self._distributions)
            if entry:
                yield entry
            else:
                self.claims.pause()

    def _pending(self) -> list[Claim]:
        """Claims are read before trials, so a trial that ends in between is seen at least once."""
        claims = self.claims.of_others("trial")
        self.handle.refresh()
        return [claim for claim in claims if claim.token not in self.handle.tokens]

    def _next(self, proposer: Proposer, pending: Sequence[Claim]) -> Setting | None:
        """None while another worker measures the first baseline."""
        entries = self.handle.entries
        if machine_speed.needs_baseline(entries, self.hardware) and all(claim.point for claim in pending):
            return Setting(options=dict(self.experiment.job.baseline))
        if (anchor := self._miniatures.anchor(entries)) and not anchor.twin:
            return Setting.of(anchor.full)
        # A setting may be what killed an earlier run, as when it took a whole pod over its limit.
        avoided = [*self.claims.abandoned("trial")[-3:], *pending] if self.measures else pending
        return proposer.propose(entries, [claim.point for claim in avoided if claim.point]) if entries else None

    def measure(self, setting: Setting, token: str = "", *, full_size: bool = False) -> Entry:
        """On a miniature where the study has them, and else at full size."""
        entries, modelled = self.handle.entries, backend_of(setting.options) == "rocksdb"
        anchor = self._miniatures.anchor(entries) if modelled and not full_size else None
        if anchor and not anchor.twin and setting.options != anchor.full.options:
            anchor = None
        scaled = self._miniatures.measure(setting, anchor) if anchor else None
        measurement, slowed = (scaled[0], False) if scaled else self._at_full_size(setting)
        has_model = self.measures and setting.params and modelled
        return self.entry_of(setting, measurement, slowed=slowed).model_copy(
            update={
                "token": token,
                "predicted": expectations(self.fitter, entries, [setting])[0] if has_model else {},
                "miniature": scaled[1] if scaled else None,
            }
        )

    def entry_of(self, setting: Setting, measurement: Measurement, *, slowed: bool) -> Entry:
        return Entry(
            **dict(measurement) | dict(setting),
            number=len(self.handle.entries),
            is_baseline=not setting.params,
            worker=host() if self.measures else None,
            hardware=self.hardware,
            slowed=slowed,
        )

    @property
    def usual_speed(self) -> float | None:
        return machine_speed.usual_speed(self.handle.entries, self.context.pace.machine_speed, self.hardware)

    def _at_full_size(self, setting: Setting) -> tuple[Measurement, bool]:
        """Also whether a slow or busy machine spoilt it."""
        pace, usual_speed = self.context.pace, self.usual_speed

        def measure() -> Measurement:
            request = TrialRequest(self.experiment.job, setting.options, pace.rate_eps)
            return self.observe(setting, lambda: self.runner.run(request), "a trial")

        def doubt(m: Measurement) -> str | None:
            if machine_speed.spoilt_by_crowding(m):
                return "A trial had to wait for other programs on this machine."
            if machine_speed.failed_while_slow(m, usual_speed):
                return "A trial failed while the machine was slow."
            return None

        *_, last = attempts(measure, doubt, self.listener.notice)
        return last.result, last.doubt is not None

    def observe(self, setting: Setting, run: Callable[[], Measurement], where: str) -> Measurement:
        return self.recorded(setting, unbroken(run, self.listener.notice), where)

    def recorded(self, setting: Setting, measurement: Measurement, where: str) -> Measurement:
        """Puts the death of `setting` on record, for every contest and every later study."""
        if self.measures and machine_speed.died(measurement):
            record_failure(self.handle, setting, measurement, where)
        return measurement
