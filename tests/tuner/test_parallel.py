"""`--parallel`, with a scripted runner whose trials take a moment."""

import threading
import time

from objectives.errors import MachineError

RUN = ("--runner", "kubernetes", "--parallel", 3, "--trials", 7, "--json")


def test_trials_overlap_and_each_is_stored_once(cli, job_file, scripted, no_mlflow):
    under_way, together = [], threading.Event()

    def world(options, _):
        under_way.append(options)
        if len(under_way) == 3:
            together.set()
        if len(runners[0].asked) > 1:  # all others wait for the baseline
            together.wait(20)
        under_way.remove(options)
        return {}

    runners = scripted(world=world)
    trials = cli("run", job_file("measure: {scale: 1}"), *RUN).json["trials"]
    assert together.is_set() and [each["number"] for each in trials] == list(range(7))
    assert len({str(each["options"]) for each in trials}) == len(runners[0].asked) == 7


def test_the_others_go_on_without_a_worker_that_finds_no_node(cli, job_file, scripted, no_mlflow):
    def world(*_):
        if threading.current_thread() is not threading.main_thread():
            raise MachineError("No node takes a trial's pod.")
        time.sleep(0.3)
        return {}

    scripted(world=world)
    done = cli("run", job_file("measure: {scale: 1}"), *RUN)
    assert len(done.json["trials"]) == 7 and "the others go on. No node takes" in done.err


def test_one_machine_runs_one_trial(cli, job_file):
    cli("run", job_file(), "--parallel", 2).refused(2, "--parallel", "--runner kubernetes")
