"""`flink-tuner ui`: MLflow's UI on this store."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from objectives.errors import MachineError


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 5000) -> None:
    """Serve MLflow's UI on the studies in this store."""
    from tuner.storage.home import home_folder, tracking_uri

    uri = tracking_uri(home := home_folder())
    if uri.startswith("http"):
        typer.echo(
            f"Studies go to the MLflow server at {re.sub('(?<=://).*@', '', uri).partition('?')[0]}. Open that address."
        )
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise MachineError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    # Without the last part, MLflow opens on its pages for language models.
    address = f"http://127.0.0.1:{port}/#/experiments?workflowType=machine_learning"
    typer.echo(f"MLflow's UI is starting, and Ctrl-C stops it. Open {address}")
    settings = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "WARNING",
    }
    arguments = [
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
        "--uvicorn-opts",
        "--log-level warning",
    ]
    command = [sys.executable, "-m", "mlflow", *arguments]
    with _store_to_serve(home) as served:
        # In the environment, because a command line is public and the address may hold a password.
        environment = os.environ | settings | {"MLFLOW_BACKEND_STORE_URI": served}
        if served == uri:
            os.execve(sys.executable, command, environment)
        # This process stays, to remove the copy.
        with subprocess.Popen(command, env=environment) as server:
            try:
                raise typer.Exit(server.wait())
            finally:
                server.terminate()


@contextmanager
def _store_to_serve(home: Path) -> Iterator[str]:
    """The address of MLflow's store, or of a passing copy of it where the home cannot be written."""
    from tuner.storage.home import own_mlflow_store, sqlite_url, tracking_uri
    from tuner.tracking.moved import follow_home

    database = own_mlflow_store(home)
    if database is None or not database.exists():
        yield tracking_uri(home)
    elif os.access(database, os.W_OK) and os.access(home, os.W_OK):
        follow_home(database, home)
        yield tracking_uri(home)
    else:
        with tempfile.TemporaryDirectory() as folder:
            follow_home(copy := shutil.copyfile(database, Path(folder) / database.name), home)
            yield sqlite_url(copy)
