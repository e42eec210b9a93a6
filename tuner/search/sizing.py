"""Finds the cheapest TaskManager in which a setting passes at full size, by halving the sizes that are still open.

It takes for granted that what misses in one TaskManager also misses in one with no more memory and no more CPUs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tuner.records.figures import COST


class Size(NamedTuple):
    memory: int  # the process size in MiB
    cpus: float

    def within(self, other: "Size") -> bool:
        return self.memory <= other.memory and self.cpus <= other.cpus


class Tried(NamedTuple):
    passed: bool
    lacked_memory: bool = False
    feasible: bool = False  # it may still be worse than today's settings
    # How far it is from passing, where it is no worse than today's settings but its reruns might not prove that.
    shortfall: float | None = None

    @property
    def was_slower(self) -> bool:
        return self.feasible and not self.passed and self.shortfall is None


def larger_sizes(best: Size, memories: Sequence[int], cpus: Sequence[float], count: int) -> list[Size]:
    """Each has a step more of both than the last."""
    more_memory = [each for each in memories if each > best.memory] or [best.memory]
    more_cpus = [each for each in cpus if each > best.cpus] or [best.cpus]
    sizes = (Size(more_memory[: step + 1][-1], more_cpus[: step + 1][-1]) for step in range(count))
    return [size for size in dict.fromkeys(sizes) if size != best]


@dataclass(frozen=True)
class Sizing:
    memories: Sequence[int]
    cpus: Sequence[float]
    cost: Callable[[Size], float]
    can_run: Callable[[Size], bool]
    tried: Mapping[Size, Tried]  # in the order of the trials
    today: Size | None  # None where today's settings do not pass

    @property
    def passed(self) -> list[Size]:
        """The cheapest first."""
        return sorted((size for size, tried in self._believed.items() if tried.passed), key=self.cost)

    @property
    def _believed(self) -> dict[Size, Tried]:
        """A good run was luck if a size with no less of anything was slower than today's settings."""
        slower = [size for size, tried in self.tried.items() if tried.was_slower]
        return {size: tried for size, tried in self.tried.items() if not any(map(size.within, slower))}

    def next_size(self, start: Size) -> Size | None:
        """None once no cheaper size next to the best one is open."""
        best = min([*self.passed, *filter(None, [self.today])], key=self.cost, default=None)
        if not self.tried:
            wanted = [start]
        elif not self.passed:
            wanted = [self._larger(*list(self.tried.items())[-1])]
        else:
            wanted = []
        if best is None:  # nothing passes yet, so any size that may is worth a trial
            return next(filter(self._is_open, [*wanted, self._largest]), None)
        smaller = [
            self._middle([best._replace(memory=each) for each in self.memories if each < best.memory]),
            self._middle([best._replace(cpus=each) for each in self.cpus if each < best.cpus]),
        ]
        wanted += [*sorted(filter(None, smaller), key=self.cost), *self._memory_for_cpu(best)]
        return next((size for size in wanted if self.cost(size) < self.cost(best) and self._is_open(size)), None)

    def finalists(self) -> list[Size]:
        """The cheapest that passed, and one that has at least as much of both, in case its reruns fail."""
        best = next(filter(self._is_worth_it, self.passed), None)
        if best is None:
            return self._second_best()[:1]
        step_up = larger_sizes(best, self.memories, self.cpus, 1)
        roomier = (each for each in (*step_up, *self.passed) if each != best and best.within(each))
        return [best, *filter(self.can_run, filter(self._is_worth_it, roomier))][:2]

    def _second_best(self) -> list[Size]:
        """Those that came nearest to passing. A job that misses a requirement today is better off even if slower."""
        close = {size: tried.shortfall for size, tried in self._believed.items() if tried.shortfall is not None}
        feasible = (size for size, tried in self.tried.items() if tried.feasible and self.today is None)
        return [*sorted(filter(self._is_worth_it, close), key=close.__getitem__), *sorted(feasible, key=self.cost)]

    def _is_worth_it(self, size: Size) -> bool:
        return self.today is None or self._saves(size, self.today)

    def _saves(self, size: Size, over: Size) -> bool:
        return COST.gain(self.cost(over), self.cost(size), 1) >= COST.least_gain

    def _is_open(self, size: Size) -> bool:
        missed = (each for each, tried in self.tried.items() if not tried.passed)
        return size not in self.tried and not any(map(size.within, missed)) and self.can_run(size)

    def _middle(self, sizes: Sequence[Size]) -> Size | None:
        open_ = list(filter(self._is_open, sizes))
        return open_[len(open_) // 2] if open_ else None

    @property
    def _largest(self) -> Size:
        sizes = (Size(memory, cpus) for cpus in reversed(self.cpus) for memory in reversed(self.memories))
        return next(filter(self.can_run, sizes), Size(self.memories[-1], self.cpus[-1]))

    def _larger(self, missed: Size, tried: Tried) -> Size:
        """Halfway to today's size, or to the largest."""
        top = self.today or self._largest
        memories = [each for each in self.memories if missed.memory < each <= top.memory] or [missed.memory]
        cpus = [each for each in self.cpus if missed.cpus < each <= top.cpus and not tried.lacked_memory]
        return Size(memories[(len(memories) - 1) // 2], cpus[(len(cpus) - 1) // 2] if cpus else missed.cpus)

    def _memory_for_cpu(self, best: Size) -> list[Size]:
        """A step fewer CPUs, with as much more memory as still saves: a larger cache spares work."""
        fewer = [each for each in self.cpus if each < best.cpus][-1:]
        sizes = (Size(memory, cpus) for cpus in fewer for memory in self.memories if memory > best.memory)
        return [size for size in sizes if self._saves(size, best)][-1:]
