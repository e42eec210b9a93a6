"""Says what limits a job when no setting helps."""

from collections.abc import Iterator

from flink_config.sizes import human_size
from objectives.measurement import Measurement
from search_spaces.container import Container
from tuner.records.machine_speed import failed_for_memory

_HOT = 1.5  # times the other subtasks' records, which hashing many keys does not give by chance
_ALL = 100  # beyond this the ratio tells a reader nothing
_WAITING = 0.2  # of the tasks' time: a faster disk would then gain more than trials scatter
_BUSY = 0.8  # of a core: a task that never waits still loses the rest to other threads
_IDLE_LOAD = 0.4  # of the capacity: under it no queue builds up


def what_limits(m: Measurement, container: Container, soak: Measurement | None) -> Iterator[str]:
    """From the burst of `m`, in which the job runs as fast as it can, unless it has its own source."""
    pace = "at its rate" if m.capacity_basis == "busy_time" else "at full speed"
    if soak and soak.soak and soak.soak.climbing:
        yield (
            f"A leak, perhaps: memory rose by {human_size(soak.soak.growth_bytes)} toward the end of the soak,"
            " beyond what the block cache took. Look for native memory in the job's code, or lengthen confirm.soak."
        )
    if failed_for_memory(m):
        yield f"The container's size: the job needs more than {human_size(container.memory_bytes)} leaves it."
        return
    if m.rate_eps and m.capacity_eps and (load := m.rate_eps / m.capacity_eps) < _IDLE_LOAD:
        yield f"Nothing, at this rate: the job uses {load:.0%} of its capacity."
        return
    if m.subtask_skew and m.subtask_skew >= _HOT:
        share = (
            "nearly all records" if m.subtask_skew > _ALL else f"{m.subtask_skew:.1f} times the records of the others"
        )
        yield f"A hot key: one subtask takes {share}. Spread that key."
    elif m.io_wait_share and m.io_wait_share >= _WAITING:
        waiting = f"Tasks wait for the disk {m.io_wait_share:.0%} of the time {pace}"
        if m.state_bytes and m.page_cache_bytes is not None and m.state_bytes > m.page_cache_bytes:
            yield (
                f"The container's size: its page cache holds {human_size(m.page_cache_bytes)} of"
                f" {human_size(m.state_bytes)} of state. {waiting}. More memory or a faster disk would help."
            )
        else:
            yield f"The disk. {waiting}, though the state fits in memory. A faster disk would help."
    elif m.cpu_share and (cores := m.cpu_share * container.cpus) >= _BUSY * min(container.cpus, container.subtasks):
        step = "More CPUs" if m.cpu_share >= _BUSY else "More slots, or a higher parallelism,"
        yield f"CPU: {pace} the TaskManager uses {cores:.1f} of {container.cpus:g} cores. {step} would help."
    elif m.cpu_share is not None:
        yield f"Neither CPU nor disk is saturated {pace}. Look for waits in the job's own code."
