"""What a result says about where a value comes from."""

import pytest

from flink_config import keys
from objectives.measurement import MemorySample
from tuner.report.page import report_html
from tuner.report.text import diff_lines
from tuner.storage.client import StorageClient
from tuner.storage.home import home_folder
from tuner.study.answers import standing_result

GOOD = {"outcome": "ok", "headroom_bytes": 1 << 29, "capacity_eps": 1e6, "checkpoint_s": 1, "gc_time_share": 0}


@pytest.mark.usefixtures("no_mlflow")
def test_the_origin_of_todays_value_and_of_the_headroom(cli, job_file, scripted):
    memory = {"unfilled_cache_bytes": 123 << 20, "memory_series": [MemorySample(0, 1 << 30, None)]}
    scripted(*(GOOD | memory | {"latency_p99_ms": each} for each in (900, 100)))
    flink = f"flink: {{{keys.PREDEFINED}: SPINNING_DISK_OPTIMIZED_HIGH_MEM}}"
    cli("run", job_file(f"{flink}\nsearch: {{preset: core, block_size: 8k, managed_fraction: 0.45}}"), "--trials", 2)
    _, result = standing_result(StorageClient(home_folder(), None), "job", None)
    assert f"+ {keys.ROCKSDB}block.blocksize: 8k  # from predefined-options: 128k" in diff_lines(result)
    assert f"+ {keys.MANAGED_FRACTION}: 0.45  # default: 0.4" in diff_lines(result)
    assert "With today's settings that part was 123 MiB." in report_html(result)
