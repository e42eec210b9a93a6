"""The Flink options that a trial adds to the settings under test."""

import math
from collections.abc import Mapping

from flink_config.collector import JVM_OPTION_KEYS
from objectives.distribution import module_flags
from objectives.job import INTERVAL, MIN_PAUSE, Job
from objectives.real.clusters.base import Cluster
from objectives.real.phases.own_input import marker_options
from objectives.real.readings.rocksdb_metrics import PROPERTY_OPTIONS
from objectives.workloads import ON_CONFLICT, ProgramWorkload

_COLLECTOR_FLAGS = {"CMS": "ConcMarkSweep"}

_NEVER = "36500 d"
_BACKLOG_INTERVAL = "execution.checkpointing.interval-during-backlog"
# A TaskManager that waits for its turn answers nothing.
FREEZING_OPTIONS = {"heartbeat.timeout": "2 h", "heartbeat.rpc-failure-threshold": "-1"}

_FIXED = {
    **dict.fromkeys(
        ("jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"), "localhost"
    ),
    "rest.address": "localhost",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.memory.process.size": "1280m",
    # By default a TaskManager that is up first waits 10 s before it asks again.
    "cluster.registration.error-delay": "200 ms",
    "cluster.registration.max-timeout": "500 ms",
    "restart-strategy.type": "none",
    "metrics.fetcher.update-interval": "200 ms",
    "rest.cache.checkpoint-statistics.timeout": "100 ms",
    "web.refresh-interval": "100",
    "web.checkpoints.history": "500",
    "web.submit.enable": "false",
    "execution.state-recovery.claim-mode": "NO_CLAIM",
    # Otherwise an operator is named after its SQL, literals included.
    "table.exec.simplify-operator-name-enabled": "true",
    "metrics.reporters": "counters",
    "metrics.reporter.counters.factory.class": "flinktuner.Counters",
    "metrics.scope.task": "<task_id>.<subtask_index>",
    "metrics.scope.operator": "<task_id>.<subtask_index>.<operator_name>",
    **PROPERTY_OPTIONS,
}


def cluster_options(job: Job, options: Mapping[str, str], cluster: Cluster) -> dict[str, str]:
    """`options` and what it takes to run and observe them, with no checkpoints."""
    jvm_flags = [
        *(options[key] for key in JVM_OPTION_KEYS if key in options),
        f"-XX:+Use{_COLLECTOR_FLAGS.get(job.collector, job.collector)}GC",
        f"-XX:ActiveProcessorCount={math.ceil(job.container.cpus)}",
        # Or a short trial would count heap that it has not touched yet as headroom.
        "-XX:+AlwaysPreTouch",
        # The scripts pass these options through a shell, so the folder goes in as a variable, not as text.
        "-Xlog:gc:file=$FLINK_TUNER_EXCHANGE/gc.log:timemillis:filecount=0",
    ]
    return {
        # A script from before Flink 2.3 has no ON CONFLICT. Where production needs one, planning has stopped already.
        ON_CONFLICT: "false",
        **{key: value for key, value in options.items() if key not in (*JVM_OPTION_KEYS, INTERVAL, _BACKLOG_INTERVAL)},
        **_FIXED,
        **cluster.addresses,
        "env.java.opts.all": module_flags(),
        "env.java.opts.taskmanager": " ".join(jvm_flags),
        "taskmanager.numberOfTaskSlots": str(job.container.slots),
        "parallelism.default": str(job.container.subtasks),
        "io.tmp.dirs": cluster.rocksdb_path,
        "web.tmpdir": cluster.work,
        "user.artifacts.base-dir": f"{cluster.work}/artifacts",
        "execution.checkpointing.dir": f"file://{cluster.work}/checkpoints",
    }


def measuring_options(job: Job, options: Mapping[str, str], cluster: Cluster) -> dict[str, str]:
    added = {INTERVAL: _NEVER, MIN_PAUSE: "0 ms"}  # the trial triggers them
    if isinstance(job.workload, ProgramWorkload):
        interval_ms = round(1000 * job.checkpoint_interval_s(options))
        added = {INTERVAL: f"{interval_ms} ms", **marker_options(job, interval_ms / 1000)}
        if job.intervals(options)["production_interval_s"] != interval_ms / 1000:
            added[MIN_PAUSE] = "0 ms"  # it was chosen for the longer interval
    if job.checkpoint_bandwidth:
        added["execution.checkpointing.dir"] = f"throttled://{cluster.work}/checkpoints"
        added["flink-tuner.checkpoint-bandwidth"] = str(job.checkpoint_bandwidth)
    return added


def restarting_options(cluster: Cluster) -> dict[str, str]:
    """One failed checkpoint restarts the job, once. The helper's storage can be told to fail it."""
    return {
        "execution.checkpointing.dir": f"throttled://{cluster.work}/checkpoints",
        "flink-tuner.keep-checkpoints": "true",
        "execution.checkpointing.tolerable-failed-checkpoints": "0",
        "restart-strategy.type": "fixed-delay",
        "restart-strategy.fixed-delay.attempts": "1",
        "restart-strategy.fixed-delay.delay": "2 s",
    }
