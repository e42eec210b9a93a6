import pytest

from tests.tuner.deciding.runs import run
from tuner.records.latency_floor import at_latency_floor


@pytest.mark.parametrize(
    ("latency", "options", "expected"),
    [
        (110, {}, True),
        (111, {}, False),
        (None, {}, False),
        (15, {"execution.buffer-timeout.interval": "10ms"}, True),
        (16, {"execution.buffer-timeout": "10"}, False),
        (1100, {"execution.buffer-timeout.interval": "1s"}, True),
        (1, {"execution.buffer-timeout.interval": "0"}, False),
        (1, {"execution.buffer-timeout.interval": "-1"}, False),
        (101, {"execution.buffer-timeout.enabled": "false"}, False),
    ],
)
def test_the_floor_follows_the_buffer_timeout(latency, options, expected):
    assert at_latency_floor(run(latency=latency, options=options)) is expected
