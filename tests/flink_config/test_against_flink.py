"""The rules, side by side with Flink's own code."""

import random
import re
import subprocess
from dataclasses import asdict

import pytest
from ruamel.yaml import YAML

from flink_config import keys
from flink_config.budget import managed_share, rocksdb_budget
from flink_config.edit import ConfigChanges, edited
from flink_config.errors import InputError, RefusedError
from flink_config.files import read_config
from flink_config.lint import review
from flink_config.memory import split_memory
from flink_config.options import canonical, validate
from flink_config.sizes import parse_duration

pytestmark = pytest.mark.flink

BASE = {keys.PROCESS_SIZE: "2g", keys.BACKEND: "rocksdb"}
PARTS = {
    "framework_heap": "framework.heap.size",
    "framework_off_heap": "framework.off-heap.size",
    "task_heap": "task.heap.size",
    "task_off_heap": "task.off-heap.size",
    "network": "network.max",
    "managed": "managed.size",
    "jvm_metaspace": "jvm-metaspace.size",
    "jvm_overhead": "jvm-overhead.max",
}
LAYOUT = "LZ4_COMPRESSION;LZ4_COMPRESSION;ZSTD_COMPRESSION"


def flinks_split(answer):
    if answer["memory"] is None:
        return None
    sizes = dict(re.findall(r"taskmanager\.memory\.(\S+)=(\d+)b", " ".join(answer["memory"])))
    return {name: int(sizes[key]) for name, key in PARTS.items()}


def our_split(options):
    try:
        return asdict(split_memory(options))
    except RefusedError:
        return None


def memory_case(rng):
    def size(low_mib, high_mib):
        n = rng.randint(low_mib, high_mib)
        return rng.choice([f"{n}m", f"{n} MB", f"{n * 1024 + 7}k", str(n * 2**20 + rng.randrange(2**20))])

    def fraction(high):
        return (
            rng.choice(["0", "1", "-0.1"]) if rng.random() < 0.04 else f"{rng.uniform(0, high):.{rng.randint(1, 9)}f}"
        )

    scale = rng.choice([1500, 6000, 60000])
    choices = {
        "process.size": (0.8, size(scale // 4, scale)),
        "flink.size": (0.25, size(scale // 4, scale * 3 // 4)),
        "task.heap.size": (0.3, size(0, scale // 4)),
        "managed.size": (0.3, size(0, scale // 4)),
        "managed.fraction": (0.7, fraction(0.8)),
        "network.fraction": (0.3, fraction(0.3)),
        "network.min": (0.15, size(1, 300)),
        "network.max": (0.2, size(50, 2000)),
        "jvm-overhead.fraction": (0.3, fraction(0.3)),
        "jvm-overhead.min": (0.15, size(0, 600)),
        "jvm-overhead.max": (0.4, size(150, scale)),
        "jvm-metaspace.size": (0.2, size(0, 512)),
        "task.off-heap.size": (0.2, size(0, 256)),
        "framework.heap.size": (0.1, size(0, 256)),
        "framework.off-heap.size": (0.1, size(0, 256)),
        "size": (0.03, size(0, scale // 4)),
    }
    return {keys.MEMORY + key: value for key, (chance, value) in choices.items() if rng.random() < chance}


def test_split_equals_flinks_calculator(flink):
    rng = random.Random(1)
    cases = [memory_case(rng) for _ in range(1500)]
    splits = [flinks_split(flink.given(case)) for case in cases]
    assert [case for case, split in zip(cases, splits, strict=True) if our_split(case) != split] == []
    assert 300 < splits.count(None) < 1200


def test_budget_equals_flinks(flink):
    rng = random.Random(2)
    for _ in range(100):
        options = {
            **BASE,
            keys.FIXED_PER_SLOT: str(rng.randrange(2**35)),
            keys.WRITE_BUFFER_RATIO: f"{rng.uniform(0.01, 0.9):.3f}",
            keys.CONSUMER_WEIGHTS: ",".join(
                f"{name}:{rng.randint(1, 99)}" for name in ("OPERATOR", "STATE_BACKEND", "PYTHON")
            ),
        }
        answer, budget = flink.given(options), rocksdb_budget(options, split_memory(options), 1)
        assert (budget.cache_capacity, budget.write_buffer_capacity) == (
            answer["cache"],
            answer["write_buffers"],
        )
        assert managed_share(options, python=True, operator=True) == answer["share"]


def test_rocksdb_values_are_refused_as_flink_refuses_them(flink):
    sizes, counts = (
        ["0", "1", "64 MB", "1.5g", "4Gi", "-1", "9999999t"],
        ["0", "-1", "+3", "2.0", "3000000000", "x"],
    )
    values = {
        **dict.fromkeys(["writebuffer.size", "block.blocksize", "block.cache-size", "block.metadata-blocksize"], sizes),
        **dict.fromkeys(["compaction.level.max-size-level-base", "compaction.level.target-file-size-base"], sizes),
        **dict.fromkeys(["log.max-file-size", "write-batch-size"], sizes),
        **dict.fromkeys(["thread.num", "writebuffer.count", "writebuffer.number-to-merge", "log.file-num"], counts),
        "files.open": counts,
        "use-bloom-filter": ["TRUE", "yes", "1"],
        "bloom-filter.bits-per-key": ["10", "1e1", "9.5d", "9,5"],
        "compression.per.level": [
            LAYOUT,
            "lz4_compression",
            "LZ4",
            LAYOUT.replace(";", ","),
            "[NO_COMPRESSION, LZ4_COMPRESSION]",
        ],
        "compaction.style": ["level", "UNIVERSAL", "tiered"],
        "predefined-options": ["FLASH_SSD_OPTIMIZED", "flash_ssd_optimized", "SSD"],
        "memory.write-buffer-ratio": ["0.93", "0.931", "0.932", "0.94"],
        "memory.high-prio-pool-ratio": ["0.59", "0.6", "0.61"],
        "restore-overlap-fraction-threshold": ["0", "1", "1.1"],
        "log.dir": ["/logs", "logs"],
    }
    disagreements = []
    for name, texts in values.items():
        for text in texts:
            options = {**BASE, keys.ROCKSDB + name: text}
            try:
                validate(options, 1)
                accepted = True
            except RefusedError:
                accepted = False
            if accepted != (flink.given(options)["backend"] is not None):
                disagreements.append((name, text, accepted))
    assert disagreements == []


@pytest.mark.parametrize("text", ["30s", "5 min", "2m", "1H", "250", "3 days", "1.5s", "5mins", "10 secs", "-1s"])
def test_durations(flink, text):
    try:
        ours = parse_duration(text) * 1000
    except InputError:
        ours = None
    assert ours == flink.given({"execution.checkpointing.interval": text})["interval_ms"]


@pytest.mark.parametrize(
    "extra",
    [
        "state.backend: hashmap\nstate.backend.type: rocksdb\n",
        "taskmanager.memory:\n  process.size: 3g\n",
        "taskmanager.memory.process.size: 3g\n",
        "taskmanager.memory.managed.size:\n",
        "taskmanager.memory.managed.fraction: .25\n",
        "taskmanager.memory.managed.size: ''\n",
        "taskmanager.network.numberOfBuffers:\n",
        "x: &size 500m\ntaskmanager.memory.managed.size: *size\n",
        "x: &m {managed.size: 500m}\ntaskmanager.memory:\n  <<: *m\n",
    ],
)
def test_config_yaml_is_read_as_flink_reads_it(flink, extra):
    folder = flink.folder("\ufefftaskmanager.memory.process.size: 2g\n" + extra)
    result = review(read_config(folder / "config.yaml"))
    assert (None if result.has_errors else asdict(result.split)) == flinks_split(flink.ask(folder))


def test_iso_durations_came_with_flink_2(flink, write):
    options = {**BASE, "execution.checkpointing.interval": "PT1M30S"}
    path = write(
        "flink-conf.yaml" if flink.version == "1.20" else "config.yaml",
        "".join(f"{k}: {v}\n" for k, v in options.items()),
    )
    ours = None if review(read_config(path)).has_errors else parse_duration("PT1M30S") * 1000
    assert ours == flink.given(options)["interval_ms"]


def test_edits_reach_flink(flink, sample):
    """Each format's settings, handed to Flink the way that its deployment hands them over."""
    changes = ConfigChanges({keys.COMPRESSION: LAYOUT, keys.MANAGED_FRACTION: "0.55"}, [keys.MANAGED_SIZE])
    names = ["config.yaml", "configmap.yaml", "flinkdeployment.yaml", "compose.yaml", "flink-conf.yaml"]
    edits = {name: edited(sample(name), changes) for name in names}
    documents = {name: next(YAML(typ="safe").load_all(edits[name].after)) for name in names[:4]}
    operator = {**documents["flinkdeployment.yaml"]["spec"]["flinkConfiguration"], keys.PROCESS_SIZE: "3g"}
    image = flink.folder("taskmanager.memory.process.size: 1728m\n")
    properties = documents["compose.yaml"]["services"]["tm"]["environment"]["FLINK_PROPERTIES"]
    arguments = ["-D" + line.replace(" ", "").replace(":", "=", 1) for line in properties.splitlines()]
    script = flink.home / "bin" / "config-parser-utils.sh"
    subprocess.run(["bash", script, image, flink.home / "bin", flink.home / "lib", *arguments], check=True)
    answers = [
        flink.ask(flink.folder(edits["config.yaml"].after)),
        flink.ask(flink.folder(documents["configmap.yaml"]["data"]["config.yaml"])),
        flink.given(operator),
        flink.ask(image),
    ]
    if flink.version == "1.20":
        answers.append(flink.ask(flink.folder(edits["flink-conf.yaml"].after, "flink-conf.yaml")))
    for name, answer in zip(names, answers, strict=False):
        assert answer["compression"] == "[LZ4_COMPRESSION, LZ4_COMPRESSION, ZSTD_COMPRESSION]", name
        assert flinks_split(answer) == our_split(edits[name].config.options), name


def test_flink_conf_is_read_as_flink_1_reads_it(flink):
    if flink.version != "1.20":
        pytest.skip("only Flink 1.x reads flink-conf.yaml")
    rng = random.Random(3)
    pieces = ["a.b", "c", ": ", ": ", ":", " ", "\t", "#", "'x'", "1", "\n", "\n", "\r\n", "\r", "\u00a0"]
    for _ in range(300):
        text = "k: v\n" + "".join(rng.choices(pieces, k=40))
        folder = flink.folder(text, "flink-conf.yaml")
        assert read_config(folder / "flink-conf.yaml").options == canonical(flink.ask(folder)["options"]), text
    folder = flink.folder(
        "taskmanager.memory.process.size: 2g\ntaskmanager.network.numberOfBuffers: 3000\n", "flink-conf.yaml"
    )
    assert our_split(read_config(folder / "flink-conf.yaml").options) == flinks_split(flink.ask(folder))
    assert flink.ask(flink.folder("\ufefftaskmanager.memory.process.size: 2g\n", "flink-conf.yaml"))["memory"] is None
