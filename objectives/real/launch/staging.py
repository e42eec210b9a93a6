"""Puts a workload's files where Flink finds them."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from flink_config.secrets import secret_arguments, secret_values
from objectives.distribution import helper_jar
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.workloads import IN_THE_IMAGE, ProgramWorkload, SqlWorkload, Workload


@dataclass(frozen=True)
class Staged:
    jars: list[Path]  # for the class path
    arguments: list[str]  # of the JobManager
    secrets: frozenset[str]


def stage(workload: Workload, exchange: ExchangeFolder, seen_as: str) -> Staged:
    """`seen_as` is the exchange folder as Flink sees it."""
    jars = [exchange.copy(helper_jar(), "flink-tuner.jar")]
    if isinstance(workload, ProgramWorkload):
        secrets = secret_arguments(workload.args)
        return Staged(jars, _program_arguments(workload, exchange, seen_as), frozenset(secrets))
    jars += [exchange.copy(jar, f"user-{number}.jar") for number, jar in enumerate(workload.jars)]
    secrets = secret_values({"script": "\n".join(workload.statements)}) | workload.secrets
    return Staged(jars, _sql_arguments(workload, exchange, seen_as), frozenset(secrets))


def _sql_arguments(workload: SqlWorkload, exchange: ExchangeFolder, seen_as: str) -> list[str]:
    exchange.write("job.sql", "\0".join(workload.statements))
    for name, feed in workload.feeds.items():
        exchange.write(name, feed.render(name))
    return ["--job-classname", "flinktuner.Submit", f"{seen_as}/job.sql"]


def _program_arguments(workload: ProgramWorkload, exchange: ExchangeFolder, seen_as: str) -> list[str]:
    (exchange.folder / "job").mkdir()
    (exchange.folder / "job").chmod(0o755)

    def placed(file: Path | str) -> str:
        if isinstance(file, str):
            return file.removeprefix(IN_THE_IMAGE)
        return f"{seen_as}/job/{exchange.copy(file, f'job/{file.name}').name}"

    program, files = placed(workload.program), [placed(file) for file in workload.files]
    if workload.profile.python:
        libraries = ["-pyfs", ",".join(files)] if files else []
        driver = "org.apache.flink.client.python.PythonDriver"
        return ["--job-classname", driver, "--", *libraries, "-py", program, *workload.args]
    main_class = ["--job-classname", workload.main_class] if workload.main_class else []
    # After `--`, an argument of the job's such as -D or --host is not taken for the JobManager's.
    return [*main_class, "--jars", IN_THE_IMAGE + quote(program), "--", *workload.args]
