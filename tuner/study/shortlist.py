"""Chooses the finalists, with further trials that show which of the favourite's changes matter."""

from collections.abc import Callable, Sequence

from objectives.measurement import without_series
from tuner.records import machine_speed
from tuner.records.confirmation import Confirmation, Finalist
from tuner.records.failures import Failure
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.finalists import choose_finalists
from tuner.search.trimming import next_probe
from tuner.study.answers import standing_of
from tuner.study.estimate import MOST_PROBES
from tuner.study.worker import Study

# Enough for each knob of the default space, at about 20 s each.
_MOST_MINIATURE_PROBES = 14


def probe(study: Study, confirmation: Confirmation, save: Callable[[Confirmation], None]) -> None:
    while confirmation.to_probe:
        confirmation.probes.append(without_series(study.measure(confirmation.to_probe[0])))
        study.listener.finished("the favourite with fewer changes", confirmation.probes[-1])
        del confirmation.to_probe[0]
        if not confirmation.to_probe:
            entries = study.handle.entries[: confirmation.trials]
            confirmation.finalists = finalists_of(study, entries, confirmation.probes)
            confirmation.to_probe = to_probe(study, confirmation.finalists, confirmation.probes)
        save(confirmation)


def finalists_of(study: Study, entries: Sequence[Entry], probes: Sequence[Entry]) -> list[Finalist]:
    return choose_finalists(study.fitter, entries, study.context.prefer, probes, failed_settings(study))


def failed_settings(study: Study) -> list[Setting]:
    earlier = (contest for each in study.handle.read().confirmations if each.finished_s for contest in each.contests)
    failed: list[Setting] = [contest.finalist for contest in earlier if contest.ruling in ("infeasible", "failed_soak")]
    return [*failed, *(each.setting for each in known_deaths(study))]


def known_deaths(study: Study) -> list[Failure]:
    """The trials are looked at too, because release 0.1.0 put no death on record. A predicted death is none."""
    recorded = standing_of(study.handle.store, study.context.name).deaths(study.handle.read())
    died = (each for each in study.handle.entries if machine_speed.died(each) and each.miniature is None)
    return [*recorded, *(Failure.of(Setting.of(each), each, "a trial", 0) for each in died)]


def to_probe(study: Study, finalists: Sequence[Finalist], probes: Sequence[Entry] = ()) -> list[Setting]:
    """One at a time, since each depends on what the last one showed."""
    most = _MOST_MINIATURE_PROBES if probes and probes[-1].miniature else MOST_PROBES
    if not finalists or len(probes) >= most:
        return []
    setting = next_probe(study.experiment, finalists[0], study.handle.entries, probes)
    return [setting] if setting else []
