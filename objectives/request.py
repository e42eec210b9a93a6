"""All that a runner is told about one trial."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic_core import to_jsonable_python

from flink_config.errors import InputError, printable
from objectives.job import Job, Timing
from objectives.measurement import ContainerSize
from objectives.workloads import IN_THE_IMAGE, SqlWorkload, Workload

RunKind = Literal["capacity", "trial", "soak"]
Role = Literal[RunKind, "miniature", "rerun"]
LARGEST_SCALE = 32  # RocksDB's cache charges write buffers in steps of 256 KiB, which do not shrink


# A field of a later release would change the trial, so it is refused rather than dropped.
@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class TrialRequest:
    """What to run and how to measure it. A runner answers it with a Measurement.

    It can hold a job's arguments and the text of a script, and so its secrets. It is therefore never stored or
    logged: its JSON is only for the way to a runner. Files, such as a jar, are named by their paths and not included.

    A `trial` is judged against the job's requirements. A `soak` is a trial of `soak_s` seconds with a restart.
    A `capacity` run takes unpaced input, gives the capacity alone, and is not judged.
    """

    job: Job = field(repr=False)
    options: Mapping[str, str] = field(repr=False)
    rate_eps: float | None = None  # None for a capacity run, and for a job that brings its own input
    kind: RunKind = "trial"
    soak_s: float | None = None
    timing: Timing | None = None  # in place of the job's
    container: ContainerSize | None = None  # in place of the size that production would have with these options
    # With 8, `job.workload` has an eighth of the state, and the runner shrinks the events and RocksDB to match.
    # All other fields are those of the full size.
    scale: int = 1
    page_cache_bytes: int | None = None  # that the full size would have, of which a miniature gets its share
    load: float = 1.0  # the share of its capacity at which a capacity run's checkpoints are an interval apart
    # Makes a trial a rerun. It is more warm-up, in intervals, so that the reruns do not all measure the same events.
    lead_in: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.scale <= LARGEST_SCALE:
            raise InputError(f"a scale is from 1 to {LARGEST_SCALE}, not {self.scale}", key="scale")
        if self.scale > 1 and not (self.kind == "trial" and isinstance(self.job.workload, SqlWorkload)):
            raise InputError("only a trial on generated input can be a miniature; use 1", key="scale")
        if self.scale == 1 and self.page_cache_bytes is not None:
            raise InputError("at full size the container sets the page cache; leave this out", key="page_cache_bytes")
        if not ((self.soak_s or 0) > 0 if self.kind == "soak" else self.soak_s is None):
            raise InputError("a soak needs a length above zero, and no other run takes one", key="soak_s")
        if self.kind == "capacity" and self.rate_eps is not None:
            raise InputError("a capacity run takes its input unpaced; leave the rate out", key="rate_eps")
        if self.kind != "capacity" and isinstance(self.job.workload, SqlWorkload) and not (self.rate_eps or 0) > 0:
            raise InputError("generated input needs a rate above zero", key="rate_eps")

    @property
    def role(self) -> Role:
        """What the run is for, which sets the lengths of its phases."""
        if self.kind != "trial":
            return self.kind
        return "miniature" if self.scale > 1 else "trial" if self.lead_in is None else "rerun"

    def job_as_run(self) -> Job:
        """The job with the timing, the container and the collector of this trial."""
        job = replace(self.job, timing=self.timing) if self.timing else self.job
        # A capacity run sets the rate of a whole study, so it has today's container whatever its options.
        size = self.container or (job.size if self.kind == "capacity" else None)
        return job.in_container(size, self.options) if size else job.sized_for(self.options)

    def to_json(self) -> str:
        return json.dumps(to_jsonable_python(self))

    @staticmethod
    def from_json(text: str | bytes) -> "TrialRequest":
        # The errors are not chained, because they quote the text.
        try:
            written = json.loads(text)
            request = _adapter().validate_python(written)
        except ValidationError as error:
            first = error.errors()[0]
            key = printable(".".join(map(str, first["loc"]))) or None
            raise InputError(f"this is not a trial request: {first['msg']}", key=key) from None
        except ValueError:
            raise InputError("this is not a trial request: it is not JSON") from None
        workload = _as_written(request.job.workload, written["job"]["workload"])
        return replace(request, job=replace(request.job, workload=workload))


@cache
def _adapter() -> TypeAdapter[TrialRequest]:
    return TypeAdapter(TrialRequest)


def _as_written(workload: Workload, written: Mapping[str, Any]) -> Workload:
    """Restores what the annotations cannot tell: a path from an address, and 1 from 1.0."""
    if not isinstance(workload, SqlWorkload):
        program = written["program"]
        return replace(workload, program=program if program.startswith(IN_THE_IMAGE) else Path(program))
    # A feed's numbers are part of the fingerprints as text.
    feeds = {
        name: replace(feed, **{key: each for key, each in written["feeds"][name].items() if type(each) in (int, float)})
        for name, feed in workload.feeds.items()
    }
    return replace(workload, feeds=feeds)
