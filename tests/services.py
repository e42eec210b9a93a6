"""Real servers on loopback, which a test may stop and start."""

import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import psycopg
import pytest
import requests

PASSWORD = "pg-pass-not-for-logs"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def answers(address, **more):
    with suppress(requests.RequestException):
        return requests.get(address, timeout=2, **more).ok
    return False


def certificate(folder):
    """A file with a self-signed certificate for 127.0.0.1 and its key."""
    file = folder / "certificate.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"]
    name = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    file.write_bytes(subprocess.run(["openssl", "req", "-x509", *key, *name], capture_output=True, check=True).stdout)
    return file


@contextmanager
def serving(answer, certificate=None):
    """Gives its address. `answer(request)` returns a status and a text, and perhaps some headers as pairs."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, text, *headers = answer(self)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Postgres:
    def __init__(self):
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        if not (self._bin and (self._bin / "initdb").exists()):
            pytest.skip("PostgreSQL is not installed")
        self._folder, self._port = Path(tempfile.mkdtemp()), free_port()
        self._user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=tuner")
        self.url = f"postgresql://tuner:{PASSWORD}@127.0.0.1:{self._port}/postgres"

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Its processes stand still, while the kernel goes on accepting connections and acknowledging packets."""
        first = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        first.suspend()
        processes = [first, *first.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def disconnect_all(self):
        """Ends every client's connection, as the server does to one that has been silent for too long."""
        others = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        with psycopg.connect(self.url, autocommit=True) as connection:
            ended = set(connection.execute(f"SELECT pid {others}"))
            for pid in ended:
                connection.execute("SELECT pg_terminate_backend(%s)", pid)
            until(lambda: ended.isdisjoint(connection.execute(f"SELECT pid {others}")))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self._folder)


class MlflowServer:
    def __init__(self, folder):
        self._folder, self._port, self._process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        store = ["--backend-store-uri", f"sqlite:///{self._folder}/mlflow.db", "--artifacts-destination", self._folder]
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "mlflow",
                "server",
                "--host",
                "127.0.0.1",
                "--port",
                str(self._port),
                *store,
                "--workers=1",
            ],
            env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        until(lambda: answers(f"{self.url}/health"))

    def stop(self):
        if self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None


def logged_trials(uri, name):
    """The numbers of an experiment's child runs in MLflow, and how many parent runs it has."""
    from tuner.tracking.tracker import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    numbers = sorted(int(run.data.tags["trial"]) for run in runs if "trial" in run.data.tags)
    return numbers, len(runs) - len(numbers)
