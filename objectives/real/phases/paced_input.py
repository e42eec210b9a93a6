"""Schedules the paced source and follows its markers to the sink.

A marker stands for a position of the log. It travels in order with the rows, and no window or watermark holds
it back, so the time from when it was due until it arrives is the latency of the rows around it, backlog included.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from objectives.real.clusters.exchange import PROBE, Exchange

_MARKERS_PER_S = 100
_UNPACED_STRIDE = 100
_NOTICE_S = 0.1  # for the source to see a new schedule before its first row is due


@dataclass
class Segment:
    """The stretch of the log after `first` up to `last`, with a marker from each source every `stride`."""

    start_s: float
    first: int
    last: int
    stride: int
    rate_eps: float  # infinite where unpaced
    sources: int
    arrivals: list[tuple[int, float]] = field(default_factory=list)  # position, wall clock

    def due_s(self, position: float) -> float:
        return self.start_s + (position - self.first) / self.rate_eps

    @property
    def processed(self) -> float:
        return len(self.arrivals) * self.stride / self.sources

    @property
    def done(self) -> bool:
        return self.processed >= self.last - self.first

    def lag_s(self, now_s: float) -> float:
        return 0.0 if self.done else now_s - self.due_s(self.first + self.processed)

    def latencies_ms(self, now_s: float) -> list[float]:
        """One for each marker that was due by `now_s`. One that has not arrived counts at its age."""
        latencies = [at - self.due_s(position) for position, at in self.arrivals]
        arrived = Counter(position for position, _ in self.arrivals)
        for position in range(self.first + self.stride, self.last + 1, self.stride):
            if self.due_s(position) > now_s:
                break
            latencies += [now_s - self.due_s(position)] * (self.sources - arrived[position])
        # Both clocks are read in whole milliseconds.
        return [max(0.0, 1000 * latency) for latency in latencies]

    def throughput_eps(self, from_s: float, to_s: float) -> float:
        markers = sum(from_s < at <= to_s for _, at in self.arrivals)
        return markers * self.stride / self.sources / (to_s - from_s)


class PacedInput:
    def __init__(self, exchange: Exchange, position: int | None = None) -> None:
        """Starts at that position of the log, or else where the state's build ended."""
        self._exchange = exchange
        self._offset = 0
        self._sources: set[bytes] = set()  # each reports again after a restart
        self.feeds_read: set[str] = set()
        self.output_rows = 0
        self.segment = self._schedule(int(exchange.read("built")) if position is None else position, 0, 1, math.inf)

    def _schedule(self, first: int, markers: int, stride: int, rate_eps: float) -> Segment:
        start_ms = round(1000 * (self._exchange.now_s() + self._exchange.delay_s + _NOTICE_S))
        last = first + markers * stride
        self._exchange.write("schedule", f"{start_ms} {first} {last} {stride} {1000 / rate_eps!r}\n")
        self.segment = Segment(start_ms / 1000, first, last, stride, rate_eps, max(1, len(self._sources)))
        return self.segment

    def offer(self, rate_eps: float, seconds: float) -> Segment:
        """The next stretch of the log, on schedule. Call it once the one before is done."""
        self.follow()
        stride = max(1, round(rate_eps / _MARKERS_PER_S))
        return self._schedule(self.segment.last, math.ceil(rate_eps * seconds / stride), stride, rate_eps)

    def rest(self) -> None:
        """Leaves no schedule that a restarted source would read again."""
        self.follow()
        self._schedule(self.segment.last, 0, 1, math.inf)

    def release(self, events: int) -> Segment:
        """The next `events`, all due at once."""
        self.follow()
        stride = math.gcd(events, _UNPACED_STRIDE)
        return self._schedule(self.segment.last, events // stride, stride, math.inf)

    def follow(self) -> Segment:
        """Takes in what the job has reported."""
        whole_lines, end, _ = self._exchange.read(PROBE, self._offset).rpartition(b"\n")
        self._offset += len(whole_lines) + len(end)
        for line in whole_lines.splitlines():
            if line.startswith(b"source "):
                self.feeds_read.add(line.split()[1].decode())
                self._sources.add(line)
            else:
                position, at_ms, rows = map(int, line.split())
                self.segment.arrivals.append((position, at_ms / 1000))
                self.output_rows = max(self.output_rows, rows)
        return self.segment
