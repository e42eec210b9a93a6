"""Which sizes are worth reruns, given how much today's settings scatter."""

import pytest

from objectives.measurement import Measurement
from objectives.requirements import Requirements
from tuner.confirmation.screening import screened, screened_sizes
from tuner.records.confirmation import Confirmation
from tuner.records.trial import Entry

REQUIRE = Requirements(limit_bytes=1 << 30, headroom_bytes=0)


def run(latency_ms, checkpoint_s=10, cost_ratio=0.7, outcome="ok"):
    figures = {"latency_p99_ms": latency_ms, "checkpoint_s": checkpoint_s, "cost_ratio": cost_ratio}
    return Measurement(source="measured", outcome=outcome, options={}, feasible=outcome == "ok", **figures)


QUIET, NOISY = [run(398), run(400), run(402)], [run(330), run(500), run(400)]


def word(size):
    return "worse" if size.worse else "too close" if size.too_close else "passed"


@pytest.mark.parametrize(
    ("own", "repeats", "expected"),
    [
        (run(400), QUIET, "passed"),
        (run(430), QUIET, "too close"),
        (run(450), QUIET, "worse"),
        (run(200, checkpoint_s=11.5), QUIET, "worse"),
        (run(800), NOISY, "worse"),
        (run(500), NOISY, "too close"),  # today's own settings were as slow once
        (run(400), NOISY, "too close"),
        (run(320), NOISY, "too close"),
        (run(320, cost_ratio=0.45), NOISY, "passed"),
        (run(240), NOISY, "passed"),
        (run(400), [run(256), run(320), run(400)], "passed"),  # a steady drift is no noise
    ],
)
def test_the_noisier_todays_timing_the_more_lead_a_size_needs(own, repeats, expected):
    assert word(screened(own, run(400), REQUIRE, repeats, 16)) == expected


def test_two_latencies_at_the_floor_are_alike():
    assert screened(run(109), run(95), REQUIRE, NOISY).passed


def sized(sizes, beside):
    entries = [Entry(**dict(each), number=0) for each in sizes]
    fields = {"trials": 2, "prefer": "cost", "pairs": 16, "worker": "", "hardware": "", "standing": None}
    return Confirmation(**fields, finalists=[], sizes=entries, beside_sizes=beside)


def test_a_size_is_judged_by_the_run_beside_it_when_the_machine_drifts():
    confirmation = sized([run(600), run(900)], [run(800), run(1600)])
    assert [word(each) for each in screened_sizes(confirmation, run(400), REQUIRE)] == ["passed", "passed"]
    confirmation = sized([run(190), run(200)], [run(300), run(150)])
    assert [bool(each.worse) for each in screened_sizes(confirmation, run(600), REQUIRE)] == [False, True]


def test_a_failure_of_todays_settings_in_one_pair_does_not_lift_the_bar():
    (size,) = screened_sizes(sized([run(600)], [run(9000, outcome="fell_behind")]), run(400), REQUIRE)
    assert word(size) == "worse"
