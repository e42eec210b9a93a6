"""Starts a workload on a fresh cluster, and leaves nothing behind."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from flink_config.secrets import secret_values
from objectives.distribution import helper_jar
from objectives.job import Job
from objectives.real.cluster import Cluster
from objectives.real.exchange import Exchange
from objectives.real.harness_options import checkpoint_options, cluster_options
from objectives.real.running_job import RunningJob
from objectives.real.sampling import Sampling
from objectives.real.signals import uninterrupted
from objectives.workloads import ProgramWorkload, SqlWorkload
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
            config |= checkpoint_options(job, options, cluster)
        if savepoint:
            config["execution.state-recovery.path"] = f"file://{cluster.share(savepoint)}"
        jars = [exchange.copy(helper_jar(), "flink-tuner.jar")]
        if isinstance(job.workload, SqlWorkload):
            arguments, secrets = _stage_sql(job.workload, exchange, cluster), frozenset[str]()
            jars += [exchange.copy(jar, f"user-{n}.jar") for n, jar in enumerate(job.workload.jars)]
        else:
            arguments, secrets = _stage_program(job.workload, exchange, cluster), _secrets(job.workload)
        exchange.write("config.yaml", "".join(f"{key}: {_quoted(value)}\n" for key, value in config.items()))

        cluster.start(jars, arguments)
        sampling = Sampling(cluster)
        sampling.start()
        cleanup.callback(sampling.stop)
        return RunningJob(cluster, exchange, sampling, secrets)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _stage_sql(workload: SqlWorkload, exchange: Exchange, cluster: Cluster) -> list[str]:
    exchange.write("job.sql", "\0".join(workload.statements))
    for name, feed in workload.feeds.items():
        exchange.write(name, feed.render(name))
    return ["--job-classname", "flinktuner.Submit", f"{cluster.exchange}/job.sql"]


def _stage_program(workload: ProgramWorkload, exchange: Exchange, cluster: Cluster) -> list[str]:
    raise NotImplementedError


def _secrets(workload: ProgramWorkload) -> frozenset[str]:
    return frozenset(secret_values({}))
