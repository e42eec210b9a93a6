"""Scheduled runs: drift, the standing recommendation, the webhook and `status`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mlflow import MlflowClient

from objectives.errors import MachineError
from search_spaces.container import Container
from tests.tuner.worlds import BLOOM, filter_helps
from tuner.experiment import experiment_of
from tuner.experiment.document import Document
from tuner.fleet.growth import grown
from tuner.fleet.schedule_state import Load, ScheduleState
from tuner.live.production import Production
from tuner.storage.home import only_scheduled_run
from tuner.tracking.tracker import Tracker

pytestmark = pytest.mark.usefixtures("no_mlflow")
TOKEN = "T0KEN-of-the-hook"
# Only the filter and the threads vary, so that the advice does not depend on the sampler's path.
SEARCH = (
    "search: {preset: core, bloom_filter: [false, true], managed_fraction: 0.4, write_buffer_ratio: 0.5,"
    " write_buffer_size: 64m, write_buffer_count: 2, compression: snappy}"
)
THREADS = "state.backend.rocksdb.thread.num"


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if server.status == 200:
                server.told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.told, server.status, server.address = [], 200, f"http://127.0.0.1:{server.server_port}/{TOKEN}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def night(cli, job_file, scripted, hook, tmp_path):
    """One scheduled run. It gives the result, with the trials that it took and the job's row in `status`."""

    def run(world=None, more="", script=(), live="", rate=1000, arguments=()):
        runners = scripted(*script, world=world or filter_helps())
        schedule = f"schedule: {{cron: weekly, webhook: '{hook.address}'{live}}}"
        path = job_file(f"{SEARCH}\nbudget: {{trials: 6}}\n{schedule}\n{more}", rate, confirm="true")
        done = cli("run", path, "--scheduled", "--json", *arguments)
        assert TOKEN not in done.out + done.err and TOKEN.encode() not in (tmp_path / "home/studies.db").read_bytes()
        done.trials, (done.status,) = runners and len(runners[0].asked), cli("status", "--json").json
        return done

    return run


def altered(**fields):
    return lambda *given: filter_helps()(*given) | fields


def test_without_drift_one_trial_ends_it_and_nobody_is_told(night, hook, cli):
    first = night()
    assert [(each["event"], each["changes"]) for each in hook.told] == [("recommendation", {BLOOM: "true"})]
    second = night()
    assert (second.trials, second.json, len(hook.told)) == (1, first.json, 1)
    assert (
        second.status.items()
        >= {"verdict": "change", "gain": "p99 latency -50%", "drift": [], "finished": True}.items()
    )
    assert cli("status").out.split()[-6:] == ["change", "p99", "latency", "-50%", "24%", "none"]


@pytest.mark.parametrize("sign", [{"machine_speed": 50}, {"phases_s": {"start": 30}}])
def test_a_slower_machine_is_not_drift(night, sign):
    night(altered(phases_s={"start": 10}))
    done = night(altered(outcome="fell_behind", capacity_eps=800, **{"phases_s": {"start": 10}} | sign))
    assert (done.trials, done.status["drift"]) == (1, []) and "slower" in done.err


def test_one_bad_trial_is_not_drift_and_two_are(night, hook):
    night()
    assert night(script=[{"outcome": "fell_behind"}]).status["drift"] == []
    done = night(altered(headroom_bytes=300 << 20))
    assert done.status["drift"] == ["headroom -10%"] and "Starting warm" in done.err
    assert {m["headroom_bytes"] for m in done.json["trials"]} == {300 << 20}
    # The new study came to the same advice, which is no news.
    assert done.json["changes"] == {BLOOM: "true"} and len(hook.told) == 1
    assert night(altered(headroom_bytes=300 << 20)).trials == 1


def test_advice_that_dies_in_a_drift_check_is_withdrawn_everywhere(night, hook, cli, tmp_path, monkeypatch):
    first = night().json
    monkeypatch.setattr("tuner.study.mirror.Tracker", Tracker)
    # The engine goes away, so no new study replaces the advice.
    done = night(script=[{"outcome": "oom_killed"}, MachineError("No Docker engine answers.")])
    assert [each["event"] for each in hook.told] == ["recommendation", "withdrawal", "failure"]
    assert hook.told[1]["changes"] == first["changes"] and "oom_killed in a drift check" in hook.told[1]["text"]
    assert (done.status["advice"], done.status["gain"]) == ("withdrawn", None)
    assert "(advice withdrawn)" in " ".join(cli("status").out.split())

    shown = cli("show", "job", "--json").json
    assert (shown["verdict"], shown["changes"], shown["recommended"]) == ("unconfirmed", {}, None)
    assert "is withdrawn: it ended in oom_killed" in cli("show", "job").out
    (tmp_path / "config.yaml").write_text("taskmanager.memory.process.size: 2g\n")
    cli("apply", "job", "config.yaml", "--write", "--unconfirmed").refused(2, "is withdrawn")
    client = MlflowClient(f"sqlite:///{tmp_path}/home/mlflow.db")
    tags = client.get_run(shown["mlflow_run_id"]).data.tags
    assert tags["verdict"] == "unconfirmed" and "is withdrawn" in tags["mlflow.note.content"]
    assert tags["recommendation"] == "withdrawn"
    assert "(withdrawn: ended in oom" in client.get_experiment_by_name("job").tags["mlflow.note.content"]

    # It passes every run of the next study, and is still not advised again.
    monkeypatch.setattr("tuner.study.mirror.Mirror._write", lambda *_, **__: None)
    later = night().json
    assert later["confirmation"]["standing"] is None and later["changes"] != first["changes"]
    assert [each["event"] for each in hook.told].count("withdrawal") == 1


def test_a_changed_limit_is_drift_and_a_merged_recommendation_is_not(night, hook):
    night()
    merged = f"flink: {{execution.checkpointing.incremental: true, {BLOOM}: true}}\n"
    done = night(more=merged)
    assert (done.trials, done.status["drift"]) == (1, []) and done.status["merged"]
    done = night(more=merged + "container: {memory: 3g}")
    assert "limit" in done.status["drift"] and done.json["verdict"] == "keep" and len(hook.told) == 1


def test_only_a_confirmed_better_setting_replaces_the_recommendation(night, hook, cli, tmp_path):
    def threads_help_too(options, runner):
        fields = filter_helps()(options, runner)
        fields["per_event"].stall_us = 100 / int(options.get(THREADS, 2))
        return fields | {"latency_p99_ms": fields["latency_p99_ms"] * 2 / int(options.get(THREADS, 2))}

    night()
    better = night(threads_help_too, more="require: {checkpoint: 50s}")
    contests = [(each["rival"], each["ruling"]) for each in better.json["confirmation"]["contests"]]
    assert contests == [("standing", "better"), ("baseline", "better")] and THREADS in hook.told[1]["changes"]

    (tmp_path / "job.yaml").write_text((tmp_path / "job.yaml").read_text().replace("50s", "40s"))
    assert cli("run", "job.yaml", "--no-confirm", "--json").json["verdict"] == "unconfirmed"
    assert "`apply` uses it" in cli("show", "job").out and cli("status", "--json").json[0]["advice"] == "stands"
    (tmp_path / "config.yaml").write_text(
        "execution.checkpointing.incremental: true\ntaskmanager.memory.process.size: 2g\n"
    )
    applied = cli("apply", "job", "config.yaml")
    assert "standing recommendation is used" in applied.err and "Verdict: change" in applied.err


def test_a_live_job_that_grew_gets_a_study_of_its_new_size(night, monkeypatch):
    def live(rate, state, parallelism=4):
        job = Production("job", {}, Container(2 << 30, 2, 1), parallelism, rate_eps=rate, state_bytes=state)
        monkeypatch.setattr("tuner.fleet.growth.from_url", lambda *_: job)
        return night(altered(capacity_eps=1e6), live=", live: 'http://127.0.0.1:1'", rate="50%")

    first = live(4000, 1000)
    assert live(4400, 1200).trials == live(8000, 2000, parallelism=8).trials == 1
    grown = live(6000, 2000)
    assert (grown.status["drift"], grown.json["rate_eps"]) == (
        ["rate +50%", "state +100%"],
        round(1.5 * first.json["rate_eps"]),
    )
    assert grown.json["trials"][0]["state_bytes"] > 1.8 * first.json["trials"][0]["state_bytes"]
    assert live(6000, 2000).trials == live(300, 2000).trials == 1  # a quiet night is not drift


def test_a_failure_is_told_once_and_what_was_not_delivered_is_told_later(night, hook):
    broken = [MachineError("No Docker engine answers.")]
    assert (night(script=broken).code, night(script=broken).status["failure"]) == (3, "No Docker engine answers.")
    assert [each["event"] for each in hook.told] == ["failure"]
    hook.status = 503
    assert "The webhook answered 503" in night().err
    hook.status = 200
    assert night().status["failure"] is None and [each["event"] for each in hook.told] == ["failure", "recommendation"]


def test_a_run_that_overlaps_another_of_its_job_is_skipped(cli, job_file, tmp_path):
    (tmp_path / "home").mkdir()
    with only_scheduled_run("job", tmp_path / "home"):
        done = cli("run", job_file(), "--scheduled", "--json")
    assert (done.code, done.json) == (0, None) and "skipped" in done.err


def test_a_run_that_was_killed_is_told_by_the_next(night, hook, monkeypatch):
    def world(*_):
        patch.setattr("tuner.fleet.scheduled.write_schedule_state", lambda *_: None)  # as after kill -9
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        assert night(world).code == 130
    night(more="prefer: headroom")
    assert "was killed" in hook.told[0]["text"]


def test_a_budget_that_no_confirmation_fits_is_a_failure(night, hook):
    long = "flink: {execution.checkpointing.interval: 10 min}"
    assert "lower confirm.soak or confirm.interval" in night(more=long, arguments=["--budget", "1h"]).err
    assert "got no further" in night(more=long, arguments=["--budget", "1h"]).status["failure"] and len(hook.told) == 1


@pytest.mark.parametrize(
    ("rate", "require"), [(", rate: 1000", "{}"), ("", "{}"), (", rate: 1000", "{capacity: 1200}")]
)
def test_a_job_with_its_own_source_grows_only_in_the_capacity_that_it_needs(tmp_path, rate, require):
    (tmp_path / "e.yaml").write_text(f"name: x\nworkload: {{jar: 'local:///job.jar'{rate}}}\nrequire: {require}")
    document = Document(tmp_path / "e.yaml")
    document.spec = grown(document.spec, ScheduleState(growth=Load(rate=1.5)), 2 << 30)
    made = experiment_of(document)
    assert made.rate == (1000 if rate else None)
    assert made.job.require.needed_capacity_eps(1000) == pytest.approx(1800)


def test_an_edit_that_changes_no_trial_is_not_drift(night, monkeypatch):
    night()
    swapped = SEARCH.replace("preset: core, ", "").replace("}", ", preset: core}")
    for search in (swapped, swapped.replace("64m", "64mb")):
        monkeypatch.setitem(globals(), "SEARCH", search)
        done = night()
        assert (done.trials, done.status["drift"]) == (1, [])
