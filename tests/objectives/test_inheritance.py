import pytest

from flink_config.catalogue import declarations
from flink_config.options import canonical
from objectives.inheritance import inheritable


@pytest.mark.parametrize(
    "key",
    [
        "state.checkpoints.dir",
        "state.savepoints.dir",
        "execution.savepoint.path",
        "state.checkpoint-storage",
        "state.backend.rocksdb.localdir",
        "high-availability",
        "high-availability.zookeeper.quorum",
        "metrics.reporter.prom.factory.class",
        "s3.secret-key",
        "table.my-function.password",
        "table.catalog-store.kind",
        "pipeline.jars",
        "dstl.dfs.base-path",
        "security.kerberos.login.keytab",
        "jobmanager.archive.fs.dir",
        "containerized.taskmanager.env.TOKEN",
        "a.key.of.the.future",
    ],
)
def test_productions_places_and_credentials_stay_out(key):
    assert inheritable(canonical({key: "value"})) == {}


def test_no_declared_option_brings_an_address_in():
    assert len(declarations()) > 500
    assert inheritable(dict.fromkeys(declarations(), "s3://bucket/job")) == {}


def test_settings_that_shape_performance_come_along():
    options = {
        "taskmanager.memory.managed.size": "1g",
        "state.backend.rocksdb.thread.num": "4",
        "execution.checkpointing.unaligned.enabled": "true",
        "table.exec.mini-batch.enabled": "true",
        "pipeline.max-parallelism": "720",
    }
    assert inheritable(options) == options


def test_only_switches_and_numbers_of_the_jvm_options_come_along():
    key = "env.java.opts.all"
    given = (
        "-javaagent:/a.jar -XX:+UseG1GC -Dtoken=abc $(date) -XX:OnError=date -XX:MaxGCPauseMillis=50"
        " -XX:+HeapDumpOnOutOfMemoryError"
    )
    assert inheritable({key: given}) == {key: "-XX:+UseG1GC -XX:MaxGCPauseMillis=50"}
