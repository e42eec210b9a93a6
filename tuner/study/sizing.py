"""Runs the trials at full size that turn a favourite into finalists: in smaller TaskManagers, or on hashmap."""

from collections.abc import Callable
from functools import cache, partial

from flink_config import keys
from flink_config.memory import split_memory
from flink_config.sizes import human_size
from objectives.measurement import without_series
from objectives.schedule import EVEN_STEP
from search_spaces.backends import TITLES, backend_of
from search_spaces.size import CPUS, MEMORY
from tuner.confirmation.screening import Screened, screened, screened_sizes, timings_to_keep
from tuner.records.confirmation import Confirmation, Finalist, Pair
from tuner.records.machine_speed import failed_for_memory
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.hashmap import heap_setting, most_state_bytes
from tuner.search.insight import predicted_entries
from tuner.search.resizing import cost_of, resized, rungs, size_of
from tuner.search.sizing import Size, Sizing, Tried, larger_sizes
from tuner.study.estimate import MOST_SIZES
from tuner.study.rerunning import RunPair, pair_doubt, run_in_order
from tuner.study.retrying import attempts
from tuner.study.shortlist import failed_settings
from tuner.study.worker import Study

_LARGER_SIZES = 5
_ROOM_TO_GROW = 1.5  # times the state, in a heap that is made smaller: a full one stops the job
Save = Callable[[Confirmation], None]


def find_size(study: Study, confirmation: Confirmation, today: Entry, pair: RunPair, save: Save) -> None:
    """`today` is the search's trial of today's settings."""
    if confirmation.is_sized or not (confirmation.prefer == "cost" or confirmation.backend == "hashmap"):
        return
    steps = _Steps(study, confirmation, today, pair, save)
    confirmation.finalists = steps.cheapest() if confirmation.prefer == "cost" else steps.at_todays_size()
    if confirmation.backend == "hashmap" and not confirmation.sizes:
        confirmation.why_not_tried = steps.obstacle(heap_setting(study.experiment))
    confirmation.is_sized = True
    save(confirmation)


def _as_tried(size: Screened[Entry]) -> Tried:
    shortfall = size.shortfall if size.is_acceptable else None
    return Tried(size.passed, failed_for_memory(size.run), size.run.feasible, shortfall)


class _Steps:
    def __init__(self, study: Study, confirmation: Confirmation, today: Entry, pair: RunPair, save: Save) -> None:
        self.pair = pair
        self.study, self.confirmation, self.today, self.save = study, confirmation, today, save
        self.experiment, self.job = study.experiment, study.experiment.job
        self.entries, self.failed = study.handle.entries[: confirmation.trials], failed_settings(study)
        self.on_the_heap = confirmation.backend == "hashmap"
        self.favourite = next(iter(confirmation.finalists), Finalist(options=today.options, trial=None))

    def at_todays_size(self) -> list[Finalist]:
        setting = self._heap_setting(None)
        if setting is None or setting.same_options(Setting(options=self.today.options)):
            return []
        entry = self.confirmation.sizes[0] if self.confirmation.sizes else self._measure(setting)
        return [self._finalist(setting)] if entry.feasible and keys.BACKEND not in entry.overridden else []

    def cheapest(self) -> list[Finalist]:
        start = size_of(self.job, self.favourite)
        while True:
            sizing, setting_at = self._sizing()
            size = sizing.next_size(start) if len(self.confirmation.sizes) < MOST_SIZES else None
            if not (size and (setting := setting_at(size))) or keys.BACKEND in self._measure(setting).overridden:
                break
        measured = {size_of(self.job, each): Setting.of(each) for each in self.confirmation.sizes}
        sizes = sizing.finalists()
        if sizes and not self.on_the_heap:
            larger = map(setting_at, larger_sizes(sizes[0], sizing.memories, sizing.cpus, _LARGER_SIZES))
            known = [*self.entries, *self.confirmation.sizes]
            self.confirmation.larger = predicted_entries(self.study.fitter, known, list(filter(None, larger)))
        return [self._finalist(setting) for size in sizes if (setting := measured.get(size) or setting_at(size))]

    def _sizing(self) -> tuple[Sizing, Callable[[Size], Setting | None]]:
        job, done, fitter = self.job, self.confirmation.sizes, self.study.fitter
        if self.on_the_heap:
            setting_at = cache(self._heap_setting)
        else:
            job_model = fitter.job_model([*self.entries, *done])[0]
            setting_at = cache(partial(resized, fitter, job_model, self.favourite.params))

        # A size that failed its reruns counts as missed, however its single trial goes.
        refuted = (each for each in self.failed if isinstance(each, Finalist) and self._is_own(each))
        tried = {size_of(job, each): Tried(passed=False) for each in refuted}
        judged = screened_sizes(self.confirmation, self.today, job.require)
        if not (self.today.feasible or self.favourite.params or self.on_the_heap):
            judged.insert(0, screened(self.today, self.today, job.require))
        tried |= {size_of(job, each.run): _as_tried(each) for each in judged}
        sizing = Sizing(
            list(map(int, rungs(self.experiment, MEMORY))),
            rungs(self.experiment, CPUS),
            partial(cost_of, job),
            lambda size: (setting := setting_at(size)) is not None and not self._has_failed(setting),
            tried,
            size_of(job, self.today) if self.today.feasible else None,
        )
        return sizing, setting_at

    def _has_failed(self, setting: Setting) -> bool:
        return any(each.same_options(setting) for each in self.failed)

    def _is_own(self, setting: Setting) -> bool:
        return backend_of(setting.options) == self.confirmation.backend

    def _heap_setting(self, size: Size | None) -> Setting | None:
        setting = heap_setting(self.experiment, size)
        return setting if setting and not self.obstacle(setting) else None

    def obstacle(self, setting: Setting | None) -> str | None:
        """Why a setting on hashmap is not worth a trial, as a clause."""
        if setting is None:
            return "Flink would refuse the memory split for hashmap"
        if self._has_failed(setting):
            return "hashmap has failed in an earlier run"
        if not self.study.fitter.holds(self.job.size_for(setting.options)):
            return "this machine has no room for its TaskManager"
        seen = next(iter(self.confirmation.sizes), None) if self.confirmation.prefer == "cost" else None
        most_bytes = most_state_bytes(setting.options, seen)
        if (self.today.built_state_bytes or 0) * (_ROOM_TO_GROW if seen else 1) > most_bytes:
            heap = human_size(split_memory(setting.options).heap)
            return f"the state does not fit a heap, which would have {heap} and hold {human_size(most_bytes)} at most"
        return None

    def _measure(self, setting: Setting) -> Entry:
        confirmation, label = self.confirmation, f"{TITLES[self.confirmation.backend]} at full size"
        if confirmation.prefer == "cost" and timings_to_keep(self.today, self.job.require):
            doubt = partial(pair_doubt, usual_speed=self.study.usual_speed)
            *_, last = attempts(partial(self._beside_today, label, setting), doubt, self.study.listener.notice)
            entry = self.study.entry_of(setting, last.result.finalist, slowed=last.doubt is not None)
            confirmation.beside_sizes.append(without_series(last.result.rival))
        else:
            entry = self.study.measure(setting, full_size=True)
            self.study.listener.finished(label, entry)
        confirmation.sizes.append(without_series(entry))
        self.save(confirmation)
        return entry

    def _beside_today(self, label: str, setting: Setting) -> Pair:
        done = len(self.confirmation.sizes)
        sides = (label, setting), ("today's settings beside it", Setting.of(self.today))
        # Between the lead-ins of the reruns, which must not meet the luck that chose their finalist.
        return run_in_order(self.pair, *sides, (done + 0.5) * EVEN_STEP % 1, finalist_first=done % 2 == 0)

    def _finalist(self, setting: Setting) -> Finalist:
        """The shares of the gain, and what the probes showed of the memory split, were those of another size."""
        effects = {key: each for key, each in self.favourite.effects.items() if not key.startswith(keys.MEMORY)}
        return self.favourite.model_copy(update=dict(setting) | {"undoing_costs": {}, "effects": effects})
