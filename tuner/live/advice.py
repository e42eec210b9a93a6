"""What a user must know about the experiment that `init` has written."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from flink_config.errors import BlockedError, InputError
from flink_config.sizes import human_size
from search_spaces.container import Container
from tuner.experiment import load_experiment
from tuner.live.production import Production
from tuner.live.program import STAND_IN


def stand_in_for(production: Production) -> str:
    """That a built-in workload runs instead of the job, why, and what to do."""
    address = production.job and production.job.jar_uri
    if address:
        # The rest of the address may hold a credential.
        scheme = re.match(r"[A-Za-z][\w+.-]{0,15}://", address)
        place = f"its {scheme[0]} address" if scheme else "its path"
        why = f"trials cannot reach the job's jar at {place}"
    else:
        why = f"the {'file' if production.file else 'REST API'} does not give the job's code"
    return (
        f"The workload is a stand-in, the built-in {STAND_IN}, because {why}. Its results are no advice for your job."
        " Delete the new file, and run init again with --sql, --jar or --pyflink and a copy of the job."
    )


def notes_on(production: Production) -> Iterator[str]:
    box = production.container
    if production.guessed:
        yield f"The file does not give the TaskManager's {' and '.join(production.guessed)}. Correct the guess."
    if idle := box.slots - box.subtasks:
        yield (
            f"{idle} of the TaskManager's {box.slots} slots {'is' if idle == 1 else 'are'} idle, in trials too. An idle"
            f" slot keeps its part of the managed memory, so RocksDB gets only {box.subtasks}/{box.slots} of that."
        )
    yield from production.notes


def how_to_run(experiment: Path, container: Container, *, fits: bool) -> list[str]:
    command = f"flink-tuner run {shlex.quote(str(experiment))}"
    if fits:
        return [f"Then start the study: {command}"]
    return [
        f"This machine is too small for a trial of {human_size(container.memory_bytes)} and {container.cpus:g} CPUs,"
        f" so start the study on your cluster: {command} --runner kubernetes",
        "To run smaller trials here instead, give their size under `container` and production's as"
        " container.scaled_from (docs/init.md). Their advice stays unconfirmed.",
    ]


def blockers_of(experiment: Path) -> list[str]:
    """All that keeps the experiment from running. Raises MachineError where this machine cannot tell."""
    try:
        load_experiment(experiment)
    except BlockedError as error:
        return [str(blocker) for blocker in error.blockers]
    except InputError as error:
        return [str(error)]
    return []
