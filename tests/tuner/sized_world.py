"""A job whose needs in memory, CPU and heap a test knows, on either state backend."""

import random
from dataclasses import dataclass

from flink_config.memory import split_memory
from flink_config.sizes import GIB, MIB
from objectives.measurement import Measurement
from search_spaces.backends import backend_of
from tests.tuner.conftest import ScriptedRunner
from tests.tuner.worlds import PASSED_SOAK


@dataclass
class Needs:
    memory_bytes: int = GIB  # under this the TaskManager is killed
    eps_a_cpu: float = 1300  # the rate is 1,000, so 1 CPU has the required capacity and 0.75 has not
    throttled_under: float = 0  # with fewer CPUs, latency doubles
    state_bytes: int = 100 * GIB
    heap_growth: float = 2  # objects over serialized bytes
    heap_speed: float = 2  # of hashmap, over RocksDB's
    fails_soak_under: int = 0
    most_cpus: float = 64
    slower_each_pair: float = 1  # the factor by which the machine raises latency from one pair to the next
    tight_under: int = 0  # with less memory, the headroom is under the requirement
    crowded_under: float = 0  # with fewer CPUs, other programs use the machine


class SizedRunner(ScriptedRunner):
    def __init__(self, needs):
        super().__init__()
        self.needs, self.requests, self.noise, self.slowness = needs, [], random.Random(0), 1

    def holds(self, job, size):
        return size.cpus <= self.needs.most_cpus

    def run_pair(self, first, second):
        self.slowness *= self.needs.slower_each_pair
        return self.run(first), self.run(second)

    def run(self, request):
        self.requests.append(request)
        needs, job, on_the_heap = self.needs, request.job_as_run(), backend_of(request.options) == "hashmap"
        size, speed = job.size, needs.heap_speed if on_the_heap else 1
        assert self.holds(job, size)
        heap_share = (30 * MIB + on_the_heap * needs.heap_growth * needs.state_bytes) / split_memory(
            request.options
        ).heap
        least_bytes = max(needs.memory_bytes, needs.fails_soak_under * (request.kind == "soak"))
        m = Measurement(
            source="measured",
            outcome="oom_killed"
            if size.memory_bytes < least_bytes
            else "jvm_out_of_memory"
            if heap_share > 1
            else "ok",
            options=dict(request.options),
            container=size,
            rate_eps=request.rate_eps,
            built_state_bytes=needs.state_bytes,
            machine_speed=100,
            crowded_share=float(size.cpus < needs.crowded_under),
            room_bytes=size.memory_bytes,
            headroom_bytes=0,
        )
        if m.outcome == "ok":
            figures = {
                "latency_p99_ms": 400 * self.slowness / speed * (1 + (size.cpus < needs.throttled_under)),
                "checkpoint_s": 2,
                "capacity_eps": needs.eps_a_cpu * size.cpus * speed,
            }
            m = m.model_copy(
                update={name: value * self.noise.uniform(0.997, 1.003) for name, value in figures.items()}
                | {
                    "headroom_bytes": size.memory_bytes // (20 if size.memory_bytes < needs.tight_under else 5),
                    "heap_after_gc_share": heap_share,
                    "gc_time_share": 0.01,
                }
                | {"soak": PASSED_SOAK if request.kind == "soak" else None}
            )
        return job.require.judge(m)
