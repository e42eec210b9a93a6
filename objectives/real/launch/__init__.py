"""Starts a workload on a fresh cluster, and leaves nothing behind."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from objectives.job import Job
from objectives.real.clusters.base import Cluster
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.sampling import Sampling
from objectives.real.clusters.scratch import EXCHANGE, owned_folder
from objectives.real.endings import explain_exit
from objectives.real.launch.harness_options import (
    FREEZING_OPTIONS,
    cluster_options,
    measuring_options,
    restarting_options,
)
from objectives.real.launch.signals import uninterrupted
from objectives.real.launch.staging import stage
from objectives.real.readings.rocksdb_metrics import TICKER_OPTIONS
from objectives.real.running_job import RunningJob
from objectives.workloads import SqlWorkload
from objectives.workloads.feed import STILL_BUILDING
from search_spaces.container import Container

ClusterFactory = Callable[[ExchangeFolder, Container | None], Cluster]
Purpose = Literal["build", "trial", "pair", "soak"]


@dataclass(frozen=True)
class Launcher:
    new_cluster: ClusterFactory
    scratch: Path
    deadline_s: float = math.inf  # on the monotonic clock
    roomy: bool = True  # a build may take more memory than a trial
    slow_to_start: bool = False  # it may wait for minutes, so Ctrl-C must end the start; its runner then cleans up

    @contextmanager
    def launch(
        self, job: Job, options: Mapping[str, str], savepoint: Path | str | None, *, purpose: Purpose
    ) -> Iterator[RunningJob]:
        """A build has no limits and takes no checkpoints. A soak may restart once, and a pair may be frozen.

        The savepoint is a folder on this machine, or an address that the cluster can read.
        """
        cleanup = ExitStack()
        try:
            with nullcontext() if self.slow_to_start else uninterrupted():
                running = self._start(cleanup, job, options, savepoint, purpose)
            yield running
        finally:
            with uninterrupted():
                cleanup.close()

    def _start(
        self, cleanup: ExitStack, job: Job, options: Mapping[str, str], savepoint: Path | str | None, purpose: Purpose
    ) -> RunningJob:
        exchange = ExchangeFolder(cleanup.enter_context(owned_folder(self.scratch)) / EXCHANGE)
        exchange.write("schedule", "0 0 0 1 0\n")
        cluster = self.new_cluster(exchange, None if purpose == "build" else job.container)
        cleanup.callback(cluster.close)

        config = cluster_options(job, options, cluster)
        if purpose != "build":
            config |= measuring_options(job, options, cluster)
            config |= restarting_options(cluster) if purpose == "soak" else TICKER_OPTIONS
        if purpose == "pair":
            config |= FREEZING_OPTIONS
        if savepoint:
            address = savepoint if isinstance(savepoint, str) else f"file://{cluster.share(savepoint)}"
            config["execution.state-recovery.path"] = address
        # A JSON string is a YAML string too, whatever it holds.
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())
        exchange.write("config.yaml", "".join(lines))

        if isinstance(job.workload, SqlWorkload):
            exchange.write("built", f"{STILL_BUILDING if purpose == 'build' else job.workload.build_events}\n")
        staged = stage(job.workload, exchange, cluster.exchange_path)
        if not cluster.start(staged.jars, staged.arguments):
            raise explain_exit(cluster.logs(), staged.secrets)
        sampling = Sampling(cluster)
        sampling.start()
        cleanup.callback(sampling.stop)
        return RunningJob(cluster, exchange.folder.parent, sampling, staged.secrets, self.deadline_s)
