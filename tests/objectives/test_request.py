"""A request says all about a trial, and says the same after a trip through JSON."""

import json
import traceback
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock, Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.errors import InputError
from flink_config.sizes import GIB, MIB
from objectives.errors import MachineError
from objectives.job import Job, Timing
from objectives.measurement import ContainerSize, MemorySample
from objectives.real.runner import RealRunner
from objectives.real.runners import docker_runner
from objectives.real.site import ThisMachine
from objectives.real.state.cache import state_name
from objectives.request import TrialRequest
from objectives.requirements import Requirements
from objectives.surrogate import SurrogateRunner
from objectives.workloads import InputNotes, ProgramWorkload
from objectives.workloads.builtin import BUILTINS, Shape
from objectives.workloads.feed import Changes, Feed
from objectives.workloads.operators import Operator
from search_spaces.container import Container

SECRET = "plum-tree-7"
TODAY = {keys.PROCESS_SIZE: "2g", keys.INCREMENTAL: "true", "table.exec.state.ttl": "1 h"}
SMALLER = TODAY | {keys.PROCESS_SIZE: "1536m"}
BUILT_IN = {name: make(Shape(300_000)) for name, make in BUILTINS.items()}
JOIN = BUILT_IN["regular-join"]
SCRIPT = replace(
    JOIN,
    statements=(f"SELECT 'größe', '{SECRET}'", *JOIN.statements),
    feeds={
        "z": Feed(1, ('{"a": \trow\t}',), 2, roles=2),
        "a": Feed(0.1, ("{}",), changes=Changes(True, 0, 2, 0.3, 0)),
    },
    options={"pipeline.max-parallelism": "64"},
    jars=(Path("/jars/functions.jar"),),
    notes=InputNotes(("One was replaced.",), ("One was assumed.",)),
    wanted_state_bytes=GIB,
    operators=(Operator("Join[3]", True, keys=("z.a",), due_ms=None),),
    tables={"z": "orders"},
    only_looked_up=frozenset("a"),
    secrets=frozenset([SECRET]),
)
JAR = ProgramWorkload(
    Path("/jobs/a.jar"), "12ab", JOIN.profile, "a.Main", ("--key", SECRET), savepoint=Path("/saved"), network="staging"
)
WORKLOADS = BUILT_IN | {
    "script": SCRIPT,
    "jar": JAR,
    "jar in the image": replace(JAR, program="local:///opt/flink/usrlib/a.jar", prefill_s=30),
    "pyflink": replace(
        JAR, program=Path("/jobs/a.py"), files=(Path("/b"),), profile=replace(JOIN.profile, python=True)
    ),
}


def job_of(workload=JOIN, image=None):
    require = Requirements(2 * GIB, GIB // 5, headroom_share=0.1)
    container = Container(2 * GIB, 2, 2, image, busy_slots=1)
    return Job(workload, container, TODAY, "G1", require, Timing(), 50 * MIB, 1.0, ("job.yaml", 4))


def assert_survives_json(sent):
    got, runner = TrialRequest.from_json(sent.to_json()), SurrogateRunner()
    assert got == sent and got.job.image_named_at == sent.job.image_named_at
    assert state_name("flink", got.job, got.options) == state_name("flink", sent.job, sent.options)
    assert runner.identity(got.job) == runner.identity(sent.job)
    if sent.kind != "soak":
        assert runner.run(got) == runner.run(sent)


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize(
    "how",
    [
        {"rate_eps": 700},
        {"kind": "capacity"},
        {"rate_eps": 0.5, "kind": "soak", "soak_s": 600},
        {"rate_eps": 700, "timing": Timing(1, 480, 2), "container": ContainerSize(memory_bytes=3 * GIB, cpus=1.5)},
    ],
)
def test_a_request_survives_json(workload, how):
    assert_survives_json(TrialRequest(job_of(WORKLOADS[workload]), SMALLER, **how))


@pytest.mark.flink
def test_a_request_for_a_planned_script_survives_json(experiment):
    script = Path(__file__).parents[1] / "real/jobs/kinds.sql"
    job = experiment(json.dumps({"name": "script", "workload": {"sql": str(script), "rate": 300, "keys": 3000}})).job
    assert_survives_json(TrialRequest(job, job.baseline, 300))


NUMBERS = st.integers(1, 1000) | st.floats(1e-9, 1e9)


@given(NUMBERS, NUMBERS, st.integers(0, 2**63), st.text())
def test_the_input_is_the_same_to_the_letter(share, event_ms, position, template):
    feed = Feed(share, (template,), event_ms, position)
    sent = TrialRequest(job_of(replace(JOIN, feeds={"t": feed})), TODAY, 1)
    assert TrialRequest.from_json(sent.to_json()).job.workload.feeds["t"].render("t") == feed.render("t")


@pytest.mark.parametrize("workload", [SCRIPT, JAR])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"scale": 1', '"scale": 64', "scale: a scale is from 1 to 32"),
        ('"scale": 1', f'"later": "{SECRET}"', "later: this is not a trial request"),
        ('"digest"', '"misspelt"', "job.workload"),
        ('"kind": "trial"', '"kind": "other"', "kind: this is not a trial request"),
        ("}", "", "not JSON"),
    ],
)
def test_a_bad_request_is_refused_and_no_secret_is_shown(workload, old, new, words):
    request = TrialRequest(job_of(workload), TODAY | {"pipeline.name": SECRET}, 700)
    with pytest.raises(InputError, match=words) as refused:
        TrialRequest.from_json(request.to_json().replace(old, new))
    assert SECRET in request.to_json()
    assert SECRET not in repr(request) + "".join(traceback.format_exception(refused.value))


@pytest.mark.parametrize(
    ("how", "key"),
    [
        ({"kind": "capacity", "scale": 8}, "scale"),
        ({"rate_eps": 1, "page_cache_bytes": 8}, "page_cache_bytes"),
        ({"rate_eps": 1, "scale": 0}, "scale"),
        ({"rate_eps": 1, "kind": "soak"}, "soak_s"),
        ({"rate_eps": 1, "kind": "soak", "soak_s": 0}, "soak_s"),
        ({"rate_eps": 1, "soak_s": 60}, "soak_s"),
        ({"rate_eps": 1, "kind": "capacity"}, "rate_eps"),
        ({"rate_eps": 0}, "rate_eps"),
        ({}, "rate_eps"),
    ],
)
def test_a_request_that_cannot_be_run_is_refused(how, key):
    with pytest.raises(InputError) as refused:
        TrialRequest(job_of(), TODAY, **how)
    assert refused.value.key == key


def test_a_soak_cannot_be_predicted():
    with pytest.raises(InputError, match="cannot be predicted"):
        SurrogateRunner().run(TrialRequest(job_of(), TODAY, 700, "soak", 60))


@pytest.fixture
def flink(tmp_path, monkeypatch):
    """A RealRunner whose Flink is a mock. It notes what was launched, and how that was measured."""
    seen = Mock()
    running = Mock(**{"gc_log.return_value": "", "exchange.now_s.return_value": 0, "sampling.speed.return_value": 1})
    running.clock_s.return_value = 0
    running.sampling.memory = [MemorySample(0, GIB, None)]

    @contextmanager
    def launch(job, options, _, purpose):
        seen.job, seen.options, seen.purpose = job, options, purpose
        yield running

    seen.soak.return_value = seen.Measuring.return_value.steps.return_value = ()
    for name in ("Measuring", "soak"):
        monkeypatch.setattr(f"objectives.real.runner.{name}", getattr(seen, name))
    seen.runner = RealRunner(lambda _: ThisMachine("flink", Mock(launch=launch), tmp_path, 2, 4 * GIB), Mock())
    seen.runner.states = MagicMock()
    state = Mock(age_s=0, size_bytes=1, record=Mock(events=1, note=None))
    seen.runner.states().state_for().__enter__.return_value = state
    return seen


@pytest.mark.parametrize(
    ("how", "limit", "cpus", "collector"),
    [
        ({"rate_eps": 700}, 1536 * MIB, 2, "Serial"),
        ({"kind": "capacity"}, 2 * GIB, 2, "G1"),
        ({"rate_eps": 700, "container": ContainerSize(memory_bytes=2 * GIB, cpus=2)}, 2 * GIB, 2, "G1"),
        ({"rate_eps": 700, "container": ContainerSize(memory_bytes=3 * GIB, cpus=1)}, 3 * GIB, 1, "Serial"),
    ],
)
def test_both_runners_use_the_requests_container(flink, how, limit, cpus, collector):
    request = TrialRequest(job_of(), SMALLER, **how)
    predicted = SurrogateRunner().run(request)
    for m in (predicted, flink.runner.run(request)):
        assert m.container == ContainerSize(memory_bytes=limit, cpus=cpus)
        assert m.headroom_bytes == pytest.approx(limit - m.peak_resident_bytes, abs=1)
        judged = None if request.kind == "capacity" else pytest.approx(0.1 - m.headroom_bytes / limit, abs=1e-6)
        assert m.constraints.get("headroom") == judged
    assert (flink.job.size, flink.job.collector, predicted.collector) == (predicted.container, collector, collector)


def test_each_kind_of_run_is_measured_in_its_own_way_and_leaves_no_trace_on_the_next(flink):
    job, long = job_of(), Timing(5, 480, 3)
    flink.runner.run(TrialRequest(job, TODAY, 700, "soak", 90, long))
    assert (flink.purpose, flink.job.timing, flink.soak.call_args.args[-1]) == ("soak", long, 90)

    flink.runner.run(TrialRequest(job, TODAY, 400))
    assert (flink.purpose, flink.job.timing, flink.Measuring.call_args.args[1].rate_eps) == ("trial", Timing(), 400)
    assert flink.soak.call_count == flink.Measuring().steps.call_count == 1


def test_a_miniature_runs_shrunk_and_is_not_judged(flink):
    m = flink.runner.run(TrialRequest(job_of(), TODAY, 700, scale=8))
    assert (m.scale, m.options, m.constraints) == (8, TODAY, {})
    assert flink.options[keys.WRITE_BUFFER_SIZE] == "8m" and flink.job.collector == "G1"


@pytest.mark.parametrize(
    ("workload", "limit", "purpose"), [(JOIN, GIB, "pair"), (JOIN, 2 * GIB, "trial"), (JAR, GIB, "trial")]
)
def test_a_pair_takes_turns_only_if_its_input_can_wait_and_both_fit(flink, workload, limit, purpose):
    size = ContainerSize(memory_bytes=limit, cpus=2)
    first, second = (TrialRequest(job_of(workload), options, 700, container=size) for options in (TODAY, SMALLER))
    assert [m.options for m in flink.runner.run_pair(first, second)] == [TODAY, SMALLER]
    assert flink.purpose == purpose


def test_docker_takes_the_image_and_network_from_each_job_and_keeps_to_a_tags_first_image(tmp_path, monkeypatch):
    client, ids = MagicMock(), {"flink:a": "sha256:a", "flink:b": "sha256:b"}
    client.info.return_value = {"MemoryLimit": True, "CpuCfsQuota": True, "NCPU": 2, "MemTotal": 4 * GIB}
    client.images.get = lambda tag: Mock(id=ids[tag])
    monkeypatch.setattr("objectives.real.runners.connect", lambda: client)
    monkeypatch.setattr("objectives.real.runners.DockerCluster", lambda _, image, *__, network, pod: (image, network))
    first, second = job_of(JAR, "flink:a"), job_of(JOIN, "flink:b")
    runner = docker_runner(first, tmp_path, print)
    ids["flink:a"] = "sha256:pulled-since"

    assert [runner.identity(job) for job in (first, second)] == ["sha256:a", "sha256:b"]
    clusters = [runner.site_for(job).launcher.new_cluster(tmp_path, None) for job in (first, second)]
    assert clusters == [("sha256:a", "staging"), ("sha256:b", None)]
    with pytest.raises(MachineError, match="needs 3 CPUs"):
        runner.run(TrialRequest(second, TODAY, 700, container=ContainerSize(memory_bytes=2 * GIB, cpus=3)))
    with pytest.raises(MachineError, match="needs 2 CPUs and 8 GiB"):
        docker_runner(replace(first, container=replace(first.container, memory_bytes=8 * GIB)), tmp_path, print)
