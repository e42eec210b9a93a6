"""Starts a workload on a fresh cluster, and leaves nothing behind."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from objectives.job import Job
from objectives.real.cluster import Cluster
from objectives.real.exchange import Exchange
from objectives.real.harness_options import cluster_options, measuring_options
from objectives.real.running_job import RunningJob
from objectives.real.sampling import Sampling
from objectives.real.signals import uninterrupted
from objectives.real.staging import stage
from search_spaces.container import Container

ClusterFactory = Callable[[Path, Container | None], Cluster]


@dataclass(frozen=True)
class Launcher:
    new_cluster: ClusterFactory
    scratch: Path

    @contextmanager
    def launch(
        self, job: Job, options: Mapping[str, str], savepoint: Path | None, *, measured: bool
    ) -> Iterator[RunningJob]:
        """A launch that is not `measured` has no limits and takes no checkpoints."""
        cleanup = ExitStack()
        try:
            with uninterrupted():
                running = self._start(cleanup, job, options, savepoint, measured)
            yield running
        finally:
            with uninterrupted():
                cleanup.close()

    def _start(
        self, cleanup: ExitStack, job: Job, options: Mapping[str, str], savepoint: Path | None, measured: bool
    ) -> RunningJob:
        self.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        cleanup.callback(shutil.rmtree, folder)
        exchange = Exchange(folder / "exchange")
        exchange.write("schedule", "0 0 0 1 0\n")
        cluster = self.new_cluster(exchange.folder, job.container if measured else None)
        cleanup.callback(cluster.close)

        config = cluster_options(job, options, cluster)
        if measured:
            config |= measuring_options(job, options, cluster)
        if savepoint:
            config["execution.state-recovery.path"] = f"file://{cluster.share(savepoint)}"
        # A JSON string is a YAML string too, whatever it holds.
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())
        exchange.write("config.yaml", "".join(lines))

        staged = stage(job.workload, exchange, cluster.exchange)
        cluster.start(staged.jars, staged.arguments)
        sampling = Sampling(cluster)
        sampling.start()
        cleanup.callback(sampling.stop)
        return RunningJob(cluster, exchange, sampling, staged.secrets)
