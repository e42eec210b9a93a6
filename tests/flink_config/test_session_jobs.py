"""FlinkSessionJobs in the same file as their cluster."""

import pytest

from flink_config import keys
from flink_config.edit import ConfigChanges, edited
from flink_config.errors import InputError
from flink_config.files import read_config, read_configs


def test_a_jobs_settings_win_but_cannot_size_the_taskmanager(sample):
    fares, tips = read_configs(sample("session.yaml"))
    assert [(job.name, job.parallelism, job.options[keys.WRITE_BUFFER_COUNT]) for job in (fares, tips)] == [
        ("fares", 6, "3"),
        ("tips", 2, "5"),
    ]
    assert (fares.options[keys.INTERVAL], tips.options.get(keys.INTERVAL)) == ("5 min", None)
    assert keys.MANAGED_FRACTION not in tips.options
    (finding,) = tips.findings
    assert finding.key == keys.MANAGED_FRACTION and "no effect in a FlinkSessionJob" in finding.message


@pytest.mark.parametrize(("name", "other"), [("fares", "tips"), ("tips", "fares")])
def test_a_change_goes_to_the_job_and_leaves_the_others_alone(sample, name, other):
    path = sample("session.yaml")
    changes = ConfigChanges({keys.WRITE_BUFFER_COUNT: "4", keys.WRITE_BUFFER_SIZE: "32m", keys.INTERVAL: "1 min"})
    before = read_config(path, other).options
    edited(path, changes, name).write()
    assert read_config(path, name).options.items() >= changes.overrides.items()
    assert read_config(path, other).options == before


def test_memory_is_changed_in_the_cluster_only_if_no_other_job_shares_it(sample):
    path, changes = sample("session.yaml"), ConfigChanges({keys.MANAGED_FRACTION: "0.5"})
    with pytest.raises(InputError, match="of tips"):
        edited(path, changes, "fares")
    path.write_text("---".join(path.read_text().split("---")[:2]))
    cluster, job = edited(path, changes).after.split("---")
    assert keys.MANAGED_FRACTION in cluster and keys.MANAGED_FRACTION not in job
