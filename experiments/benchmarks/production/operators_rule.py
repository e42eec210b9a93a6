"""The settings that the Kubernetes operator gives a job, without a search."""

import statistics

from flink_config import keys
from flink_config.memory import split_memory
from flink_config.sizes import format_size
from objectives.job import Job
from objectives.real.phases.paced_input import PacedInput
from objectives.real.runner import RealRunner
from objectives.request import TrialRequest

_MARGIN = 1.2  # the operator's job.autoscaler.memory.tuning.overhead
_BUFFER_BYTES = 32 * 1024
_SAMPLES = 60  # a second apart


def operators_rule(runner: RealRunner, job: Job, rate_eps: float) -> dict[str, str]:
    """The Kubernetes operator's memory tuning, with `maximize-managed-memory`.

    Heap and metaspace get what they use on the defaults and a margin, the network what it needs, and RocksDB the rest.
    """
    used, split = _usage(runner, job, rate_eps), split_memory(job.baseline)
    heap, metaspace = (round(_MARGIN * used[part]) for part in ("Heap", "Metaspace"))
    # At both ends of an edge, each subtask has two buffers a channel and eight floating ones.
    subtasks = job.container.subtasks
    network = round(used["edges"]) * 2 * subtasks * (2 * subtasks + 8) * _BUFFER_BYTES
    spare = split.heap + split.jvm_metaspace + split.network - heap - metaspace - network
    sizes = {
        "framework.heap.size": 0,
        "jvm-metaspace.size": metaspace,
        "network.min": network,
        "network.max": network,
        "managed.size": split.managed + spare,
    }
    return {keys.MEMORY + part: format_size(size) for part, size in sizes.items()}


def _usage(runner: RealRunner, job: Job, rate_eps: float) -> dict[str, float]:
    samples = []
    metrics = {f"Status.JVM.Memory.{part}.Used": part for part in ("Heap", "Metaspace")}
    with runner.restoring(TrialRequest(job, job.baseline, rate_eps)) as (running, _):
        running.await_deployment()
        running.await_restore(1800)
        paced = PacedInput(running.exchange)
        paced.offer(rate_eps, _SAMPLES + 2)
        for _sample in range(_SAMPLES):
            running.sleep(1)
            samples += running.ask(f"/taskmanagers/metrics?get={','.join(metrics)}")
        edges = sum(len(node.get("inputs", ())) for node in running.ask("plan")["plan"]["nodes"])
    means = {part: statistics.fmean(s["max"] for s in samples if s["id"] == name) for name, part in metrics.items()}
    return means | {"edges": edges}
