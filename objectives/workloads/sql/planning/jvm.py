"""A JVM with Flink's planner in it. It has none of the tuner's environment, and leaves no log."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, find_jar_path
from py4j.protocol import Py4JNetworkError

from objectives.distribution import flink_home, helper_jar, java_command, module_flags
from objectives.errors import MachineError

_LIMIT_S = 600
# It lives for seconds, so starting fast counts for more than running fast.
_QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms256m -Xss8m -XX:-UsePerfData -Xverify:none"
_running: ContextVar[JavaGateway | None] = ContextVar("planner", default=None)


@contextmanager
def planner_jvm() -> Iterator[Any]:
    """A gateway into it. Scripts that are planned inside this block share the one JVM."""
    if gateway := _running.get():
        yield gateway
        return
    jars = [helper_jar(), *sorted(flink_home().glob("lib/*.jar")), find_jar_path()]
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-XX:+IgnoreUnrecognizedVMOptions", *module_flags().split(), *_QUICK.split()]
        flags += [f"-Djava.io.tmpdir={folder}", "-classpath", os.pathsep.join(map(str, jars))]
        with subprocess.Popen(
            [java_command(), *flags, "py4j.GatewayServer", "--die-on-broken-pipe", "--enable-auth", "0"],
            env={"LANG": "C.UTF-8", "HOME": folder},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            limit = threading.Timer(_LIMIT_S, process.kill)
            limit.start()
            try:
                with _connected(process) as gateway:
                    yield gateway
            finally:
                limit.cancel()
                process.kill()


@contextmanager
def _connected(process: "subprocess.Popen[str]") -> Iterator[JavaGateway]:
    assert process.stdout
    port, token = process.stdout.readline().strip(), process.stdout.readline().strip()
    if not port.isdigit():
        raise MachineError("Flink's planner did not start. It needs Java 11, 17 or 21.")
    # Its output is read on, or a full pipe would stop it.
    threading.Thread(target=process.stdout.read, daemon=True).start()
    settings = GatewayParameters(port=int(port), auth_token=token, auto_convert=True, enable_memory_management=False)
    gateway = JavaGateway(gateway_parameters=settings)
    before = _running.set(gateway)
    try:
        yield gateway
    except Py4JNetworkError:
        raise MachineError(f"Flink's planner ended, or took over {_LIMIT_S} s. Tune a part of the script.") from None
    finally:
        _running.reset(before)
        gateway.close()
