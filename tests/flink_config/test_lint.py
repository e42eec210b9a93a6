import pytest

from flink_config import keys
from flink_config.files import read_config
from flink_config.lint import review

HEALTHY = {keys.PROCESS_SIZE: "4g", keys.BACKEND: "rocksdb", keys.INCREMENTAL: "true"}


@pytest.fixture
def findings(write):
    """Lints a healthy file with lines put in front; `~` stands for the RocksDB prefix."""

    def findings(text, name="config.yaml"):
        lines = text.replace("~", keys.ROCKSDB).splitlines()
        written = {line.partition(":")[0] for line in lines}
        lines += [f"{key}: {value}" for key, value in HEALTHY.items() if key not in written]
        return review(read_config(write(name, "\n".join(lines)))).findings

    return findings


@pytest.mark.parametrize(
    ("text", "severity", "code", "words"),
    [
        ("~memory.fixed-per-slot: 0m", "error", "zero-budget", "remove the key"),
        (
            "~writebuffer.size: 67108864m",
            "error",
            "wrong-unit",
            "64 TiB, probably a count of bytes with a unit after it; write 64m",
        ),
        ("~writebuffer.size: 64", "warning", "wrong-unit", "64 bytes"),
        ("~block.cache-size: 256m", "warning", "ignored-key", keys.MANAGED_FRACTION),
        ("~memory.fixed-per-tm: 1g", "warning", "ignored-key", "managed memory wins"),
        (f"{keys.MANAGED_FRACTION}: 0.5\n{keys.MANAGED_SIZE}: 1g", "warning", "fraction-cancelled", "wins"),
        ("~compression: lz4", "warning", "unknown-key", keys.COMPRESSION),
        ("~metrics: true", "warning", "unknown-key", "metrics.block-cache-usage"),
        ("shop.currency: EUR", "info", "unknown-key", "unless your job"),
        (
            "~compression.per.level: [LZ4_COMPRESSION, ZSTD]",
            "error",
            "invalid-value",
            "write ZSTD_COMPRESSION",
        ),
        ("~compression.per.level: XPRESS_COMPRESSION", "warning", "unusable-compression", "Linux"),
        (f"{keys.PROCESS_SIZE}: 4Gi", "error", "invalid-value", "write 4g"),
        (
            f"{keys.PROCESS_SIZE}: 4096\nenv.java.opts.all: -XX:+UseG1GC",
            "error",
            "cannot-start",
            "has a unit",
        ),
        (f"{keys.MANAGED_FRACTION}: 0.9", "error", "cannot-start", "largest fraction that fits is 0.82"),
        (f"{keys.MANAGED_FRACTION}: 0.82", "warning", "small-heap", "18.4 MiB"),
        ("~memory.write-buffer-ratio: 0.95", "error", "cannot-start", "0.93 or less"),
        (f"{keys.LIMIT_FACTOR}: 0.5", "error", "limit-below-process", "raise the limit factor"),
        ("~memory.managed: false", "warning", "unbounded-memory", "unbounded"),
        ("~memory.fixed-per-slot: 3g", "warning", "budget-beyond-limit", "room for 1.34 GiB"),
        (f"{keys.SLOTS}: 100", "warning", "constant-flushing", "13.7 MiB a slot"),
        ("~writebuffer.number-to-merge: 2", "warning", "adjusted-value", "lowers this to 1"),
        (f"~thread.num: 4\n{keys.BACKEND}: hashmap", "warning", "other-backend", "no effect"),
        (f"{keys.BACKEND}: rockdb", "error", "invalid-value", "not a state backend"),
        (f"{keys.BACKEND}: rocksdb.", "error", "invalid-value", "not a state backend"),
        (f"{keys.BACKEND}: com.example.Factory", "info", "other-backend", "factory class"),
        (f"{keys.BACKEND}: forst", "warning", "forst", "ForSt"),
        (f"{keys.INCREMENTAL}: false", "warning", "not-incremental", "true"),
        ("state.backend: hashmap", "warning", "overridden", "line 3"),
        (f"{keys.PROCESS_SIZE}: 1728m", "info", "serial-collector", "1792 MiB"),
        ("env.java.opts.all: -XX:+UseG1GC -XX:+UseZGC", "error", "several-collectors", "G1, Z"),
        ("~metrics.bytes-read: true\n~metrics.stall-micros: true", "info", "statistics-leak", "and 1 more"),
        ("~manual-compaction.min-interval: 1h", "info", "compaction-leak", "FLINK-39753"),
        ("rest.port:", "error", "no-value", "will not start"),
        ("rest.port: ${PORT}", "info", "placeholder", "left out"),
    ],
)
def test_one_mistake_gives_one_finding_on_its_line(findings, text, severity, code, words):
    (finding,) = findings(text)
    assert (finding.severity, finding.code, finding.line) == (severity, code, 1)
    assert words in finding.message


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (f"{keys.SLOTS}:8", "skipped-line", "no space after a colon"),
        (f'{keys.SLOTS}: "8"', "invalid-value", "keeps the quotes"),
        ("s3.secret-key=hunter2", "skipped-line", "key: value"),
        ("state.size-track.keyed-state-enabled: true", "other-version", "after Flink 1.20"),
        (f"~writebuffer.size: 1g\n{keys.SLOTS}: 4", "constant-flushing", "lower the write buffer size"),
        ("\ufeffrest.port: 8081", "byte-order-mark", "ignores it"),
    ],
)
def test_mistakes_that_only_flink_1_minds(findings, text, code, words):
    (finding,) = findings(text, "flink-conf.yaml")
    assert (finding.code, finding.line) == (code, 1)
    assert words in finding.message
    assert "hunter2" not in repr(finding)


TICKER, MANUAL = "metrics.stall-micros: 'true'", "manual-compaction.min-interval: 1h"


@pytest.mark.parametrize(
    ("setting", "tag", "code"),
    [
        *((TICKER, tag, "statistics-leak") for tag in ("2.0", "2.2.1-java17", "2.3.0")),
        *((TICKER, tag, None) for tag in ("1.20", "2.4")),
        ("metrics.stall-micros: 'false'", "2.2", None),
        ("metrics.block-cache-usage: 'true'", "2.2", None),
        *((MANUAL, tag, "compaction-leak") for tag in ("1.20", "1.20.1", "2.0", "2.2.0")),
        *((MANUAL, tag, None) for tag in ("1.19", "1.20.5", "1.20.10-java17", "2.3")),
        ("manual-compaction.min-interval: 0s", "2.0", None),
    ],
)
def test_a_known_leak_is_reported_for_its_versions_and_settings(write, setting, tag, code):
    text = (
        "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nmetadata: {name: a}\n"
        f"spec:\n  image: flink:{tag}\n"
        f"  flinkConfiguration:\n    {keys.BACKEND}: rocksdb\n    {keys.ROCKSDB}{setting}\n"
    )
    leaks = [f for f in review(read_config(write("job.yaml", text))).findings if f.code.endswith("-leak")]
    assert [(f.severity, f.code, f.line) for f in leaks] == [("warning", code, 8)] * bool(code)


def test_flink_1_has_no_statistics_leak(findings):
    assert findings("~metrics.bytes-read: true", "flink-conf.yaml") == ()


def test_rocksdb_is_not_the_default_backend(write):
    path = write("config.yaml", f"{keys.PROCESS_SIZE}: 4g\n{keys.WRITE_BUFFER_COUNT}: 3\n")
    result = review(read_config(path))
    assert [(f.severity, f.code, f.line) for f in result.findings] == [("warning", "other-backend", 2)]
    assert result.budget is None


def test_a_decimal_limit_is_below_a_binary_process_size(sample):
    path = sample("configmap.yaml")
    path.write_text(path.read_text().replace("3Gi", "3G"))
    (finding,) = review(read_config(path)).findings
    assert (finding.code, finding.line) == ("limit-below-process", 33)
    assert "2861m" in finding.message


def test_no_budget_is_given_for_an_unreadable_slot_count(sample):
    path = sample("flink-conf.yaml")
    path.write_text(path.read_text().replace("Slots: 3", "Slots: three"))
    result = review(read_config(path))
    assert (result.has_errors, result.budget) == (True, None)
