"""Finds and removes what the engine holds of trials, by the labels that name their folders."""

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import docker
import requests
from docker.errors import APIError, NotFound

OWNER, FOLDER, ROLE = "flink-tuner.owner", "flink-tuner.folder", "flink-tuner.role"


def trial_folders(client: docker.DockerClient) -> set[Path]:
    """Of all trials that the engine holds anything of."""
    volumes = client.api.volumes(filters={"label": FOLDER})["Volumes"] or ()
    containers = client.api.containers(all=True, filters={"label": FOLDER})
    return {Path(each["Labels"][FOLDER]) for each in (*volumes, *containers)}


def remove_homeless_trials(client: docker.DockerClient) -> None:
    """Those whose folder went with a deleted home. Their containers have stopped by themselves since."""
    containers = client.api.containers(all=True, filters={"label": FOLDER})
    here = (each for each in containers if each["Labels"][OWNER].rpartition(":")[0] == socket.gethostname())
    stopped = {each["Labels"][FOLDER] for each in here}
    stopped -= {each["Labels"][FOLDER] for each in containers if each["State"] != "exited"}
    for folder in map(Path, stopped):
        with suppress(PermissionError):
            if not folder.exists():
                remove_trial(client, folder)


def remove_trial(client: docker.DockerClient, folder: Path) -> bool:
    """Whether all of it is gone. What the engine cannot remove now is no reason to lose a result or end a run."""
    wanted: Any = {"label": f"{FOLDER}={folder}"}
    try:
        containers = client.api.containers(all=True, filters=wanted)
        # The TaskManager uses the JobManager's network, and Podman removes no container that another needs.
        containers.sort(key=lambda each: each["Labels"].get(ROLE) == "jobmanager")
        gone = [_removed(partial(client.api.remove_container, each["Id"], force=True, v=True)) for each in containers]
        volumes = client.api.volumes(filters=wanted)["Volumes"] or ()
        gone += [_removed(partial(client.api.remove_volume, each["Name"], force=True)) for each in volumes]
    except requests.RequestException:
        return False
    return all(gone)


def _removed(remove: Callable[[], object]) -> bool:
    try:
        remove()
    except APIError as error:
        return isinstance(error, NotFound)
    return True
