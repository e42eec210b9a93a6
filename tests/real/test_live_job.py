"""`init` on a job that is really running."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from flink_config.memory import split_memory
from objectives.real.readings.checkpoints import Checkpoints
from objectives.real.runners import local_runner
from tuner.experiment import load_experiment


@pytest.mark.flink
def test_init_reads_a_running_job_with_get_requests_only(jar, experiment, real_home, cli, tmp_path):
    text = f"name: live\nworkload: {{jar: {jar()}, args: [--host]}}\n"
    text += "container: {memory: 1g, slots: 2}\nmeasure: {window: 16s}"
    job, methods = experiment(text).job, set()
    options = {**job.baseline, "state.backend.rocksdb.thread.num": "3", "s3.secret-key": "not-for-any-file"}
    launcher = local_runner(job, real_home, print).site_for(job).launcher
    with launcher.launch(job, options, None, purpose="trial") as running:
        running.await_deployment()
        running.await_restore(60)
        Checkpoints(running, 60, None).await_first()
        running.sleep(6)  # Flink updates its rates every 5 s

        class Proxy(BaseHTTPRequestHandler):
            def log_request(self, *_):
                methods.add(self.command)

            def do_GET(self):
                answer = requests.get(f"http://127.0.0.1:{running.cluster.addresses['rest.port']}{self.path}")
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

        with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            done = cli(
                "init", f"http://127.0.0.1:{proxy.server_port}/#/overview", "--jar", job.workload.program, "--json"
            )
            proxy.shutdown()

    assert methods == {"GET"} and done.json["name"] == "counter"
    written = tmp_path / done.json["file"]
    made = load_experiment(written)
    assert made.job.container == job.container
    assert split_memory(made.job.baseline) == split_memory(job.baseline)
    assert made.job.baseline["state.backend.rocksdb.thread.num"] == "3"
    assert made.job.baseline["execution.checkpointing.interval"] == "2000 ms"
    assert 0 < made.rate <= 600 and made.spec.workload.state > 0
    assert "not-for-any-file" not in written.read_text() and str(real_home) not in written.read_text()
