"""What a user is told before and during the long steps: the estimate, progress, and who has the machine."""

import os
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from objectives.errors import MachineError
from objectives.real.runner import RealRunner
from tests.tuner.worlds import SEARCH, filter_helps
from tuner.cli.progress import TrialProgress
from tuner.study.machine import machine_to_itself
from tuner.study.runners import make_runner

pytestmark = pytest.mark.usefixtures("no_mlflow")


@pytest.fixture
def timed():
    """Progress on a clock that `wait` moves, a second at a time."""
    clock = SimpleNamespace(now_s=0)
    progress = TrialProgress(3, lambda: clock.now_s)

    def wait(seconds, share=None):
        for second in range(1, seconds + 1):
            clock.now_s += 1
            if share:
                progress.advance(share(second))
            progress.tick()

    return progress, wait


def test_a_log_follows_the_build_at_its_own_pace(timed, capfd):
    progress, wait = timed
    progress.step("The trial", 100, 50)
    progress.phase("building state")
    wait(120, lambda second: second / 100)
    progress.phase("window")
    wait(120)
    assert capfd.readouterr().err.splitlines() == [
        "Building the state that trials restore, in about 50 s.",
        "Building the state: 30% done, about 70 s left.",
        "Building the state: 60% done, about 40 s left.",
        "Building the state: 90% done, about 10 s left.",
        "Building the state: all input is in, and the savepoint is being written; 120 s so far.",
        "The trial (window): 30 s so far, about 70 s left.",
        "The trial (window): 60 s so far, about 40 s left.",
        "The trial (window): 90 s so far, about 10 s left.",
        "The trial (window): 120 s so far, longer than estimated.",
    ]


def test_a_step_of_hours_does_not_flood_the_log(timed, capfd):
    progress, wait = timed
    progress.step("The soak", 7200, 0)
    wait(7199)
    lines = capfd.readouterr().err.splitlines()
    assert len(lines) == 19 and lines[9] == "The soak (start): 60 min so far, about 60 min left."


def test_a_terminal_shows_it_in_the_bar(capfd, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("tuner.cli.progress._TICK_S", 0.01)
    with TrialProgress(3) as progress:
        progress.step("The trial", 100, 600)
        progress.phase("building state")
        progress.advance(0.25)
        time.sleep(0.2)
    assert "25% done, about 10 min left" in capfd.readouterr().err


def test_the_build_tells_its_progress_to_the_runs_listener(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr("tuner.study.runners.docker_runner", lambda *_: RealRunner(Mock(), print))
    shares, job = [], experiment("name: x\nworkload: deduplication").job
    make_runner("docker", job, tmp_path, print, on_progress=shares.append).states(job).on_progress(0.5)
    assert shares == [0.5]


def test_a_run_starts_with_the_estimate_and_announces_each_step(cli, job_file, scripted, monkeypatch):
    steps = {}
    monkeypatch.setattr(TrialProgress, "step", lambda _, name, seconds, __: steps.update({name: seconds}))
    scripted(world=lambda *given: filter_helps()(*given) | {"capacity_eps": 1e6})
    path = job_file(f"{SEARCH}\nflink: {{execution.checkpointing.interval: 2 min}}", "50%", "true")
    first = cli("run", path, "--trials", 2, "--no-confirm", "--budget", "1h").err
    assert first.startswith("Estimate: about ") and "  1 miniature at 1/" in first and "Reruns" not in first

    rest = cli("run", path, "--trials", 5).err
    assert rest.startswith("Estimate of what is left: ") and "  3 trials of " in rest
    assert "Building" not in rest and "That usually takes about " in rest
    # A window has two intervals or more, a pair two windows, and a soak ten intervals.
    assert steps["The capacity run"] < steps["The trial"] < steps["The pair of reruns"]
    assert steps["The trial"] > 2 * 120 and steps["The pair of reruns"] > 4 * 120 and steps["The soak"] > 10 * 120
    assert "Estimate" not in cli("run", path, "--trials", 5).err


@pytest.fixture
def busy(cli, monkeypatch):
    """Another run has the machine, until somebody has said that they wait for it."""
    say, waits = TrialProgress.waiting, []
    with ExitStack() as held:
        held.enter_context(machine_to_itself("a study of orders", pytest.fail, pytest.fail))

        def waiting(progress, holder):
            say(progress, holder)
            waits.append(threading.Timer(0.05, held.close))
            waits[-1].start()

        monkeypatch.setattr(TrialProgress, "waiting", waiting)
        yield waits


@pytest.mark.parametrize("command", [["trial"], ["run", "--trials", 1], ["run", "--trials", 1, "--scheduled"]])
def test_a_wait_names_the_holder(cli, job_file, scripted, busy, command):
    scripted()
    done = cli(*command, job_file())
    assert done.err.startswith("Another run is measuring on this machine: a study of orders, by ")
    assert f"(process {os.getpid()} on " in done.err and "Waiting for it to end." in done.err and done.code < 2


def test_a_killed_run_is_not_named(cli, tmp_path):
    (tmp_path / "machine").mkdir()
    holders = []
    with ExitStack() as held:
        held.enter_context(machine_to_itself("a study of orders", pytest.fail, pytest.fail))
        (file,) = (tmp_path / "machine").iterdir()
        file.write_text("")
        (tmp_path / "machine/holder-killed").write_text("a study of the past")
        with machine_to_itself("a trial", lambda: None, lambda holder: (holders.append(holder), held.close())):
            assert len(list((tmp_path / "machine").iterdir())) == 1
    assert holders == [None]


@pytest.mark.parametrize("command", [["trial"], ["run"], ["run", "--scheduled"]])
def test_every_check_comes_before_the_wait(cli, job_file, scripted, busy, tmp_path, monkeypatch, command):
    def refused(text, *more):
        (tmp_path / "e.yaml").write_text(f"name: job\n{text}")
        return cli(*command, "e.yaml", *more).err.splitlines()[-1]

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    (tmp_path / "batch.sql").write_text("SET 'execution.runtime-mode' = 'batch';")
    assert "batch" in refused("workload: {sql: batch.sql}")
    assert "--no-isolation" in refused("runner: local\nworkload: {jar: 'local:///a.jar'}")
    assert "No Docker engine" in refused("workload: deduplication")
    scripted()
    assert "not a database URL" in refused("workload: deduplication", "--storage", "nonsense")
    assert busy == []


def test_a_scheduled_run_whose_check_failed_records_that_and_never_measures(cli, job_file, scripted, busy, monkeypatch):
    from tuner.study import runners

    made, make = scripted(), runners.make_runner

    def failing_once(*_, **__):
        monkeypatch.setattr(runners, "make_runner", make)
        raise MachineError("No Docker engine answers.")

    monkeypatch.setattr(runners, "make_runner", failing_once)
    assert (cli("run", job_file(), "--scheduled").code, made, busy) == (3, [], [])
    assert cli("status", "--json").json[0]["failure"] == "No Docker engine answers."
