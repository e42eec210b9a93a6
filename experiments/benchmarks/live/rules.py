"""The settings that people get without measuring a search."""

import statistics

from experiments.benchmarks.live.bench import Bench, once
from flink_config import keys
from flink_config.memory import split_memory
from flink_config.sizes import format_size
from objectives.real.phases.paced_input import PacedInput
from objectives.request import TrialRequest
from objectives.workloads import SqlWorkload

GUIDES = {
    keys.MANAGED_FRACTION: "0.6",
    keys.WRITE_BUFFER_RATIO: "0.3",
    keys.WRITE_BUFFER_SIZE: "256m",
    keys.ROCKSDB + "thread.num": "8",
}
_MARGIN = 1.2  # the operator's job.autoscaler.memory.tuning.overhead
# At a parallelism of one, both ends of an edge have two exclusive and eight floating buffers.
_NETWORK_BYTES_AN_EDGE = 2 * (2 + 8) * 32 * 1024
_SAMPLES = 15


def operators_rule(bench: Bench) -> dict[str, str]:
    """The Kubernetes operator's memory tuning, with `maximize-managed-memory`.

    Heap and metaspace get what they use on the defaults and a margin, the network what it needs, and RocksDB the rest.
    """
    used, split = once("usage", lambda: _usage(bench)), split_memory(bench.experiment.job.baseline)
    heap, metaspace = (round(_MARGIN * used[part]) for part in ("Heap", "Metaspace"))
    network = used["edges"] * _NETWORK_BYTES_AN_EDGE
    spare = split.heap + split.jvm_metaspace + split.network - heap - metaspace - network
    sizes = {
        "framework.heap.size": 0,
        "jvm-metaspace.size": metaspace,
        "network.min": network,
        "network.max": network,
        "managed.size": split.managed + spare,
    }
    return {keys.MEMORY + part: format_size(size) for part, size in sizes.items()}


def _usage(bench: Bench) -> dict[str, float]:
    # The rate first: its calibration must not run beside this job.
    job, rate_eps, samples = bench.experiment.job, bench.rate_eps, []
    assert isinstance(job.workload, SqlWorkload)
    metrics = {f"Status.JVM.Memory.{part}.Used": part for part in ("Heap", "Metaspace")}
    with bench.runner.restoring(TrialRequest(job, job.baseline, rate_eps)) as (running, _):
        running.await_deployment()
        running.await_restore(120)
        paced = PacedInput(running.exchange, job.workload.build_events)
        paced.offer(rate_eps, _SAMPLES + 2)
        for _sample in range(_SAMPLES):
            running.sleep(1)
            samples += running.ask(f"/taskmanagers/metrics?get={','.join(metrics)}")
        edges = sum(len(node.get("inputs", ())) for node in running.ask("plan")["plan"]["nodes"])
    means = {part: statistics.fmean(s["max"] for s in samples if s["id"] == name) for name, part in metrics.items()}
    return means | {"edges": edges}
