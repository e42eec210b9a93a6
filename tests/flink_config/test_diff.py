"""The real git and patch apply a diff rightly or refuse it, and it shows no secret."""

import random
import subprocess
from collections import Counter

import pytest

from flink_config import keys
from flink_config.edit import ConfigChanges, edited

THREADS = keys.ROCKSDB + "thread.num"
TOOLS = {"git": ["git", "apply"], "zero": ["git", "apply", "--unidiff-zero"], "patch": ["patch", "-p1", "--batch"]}
SETTINGS = [f"{THREADS}: 2", f"{keys.MANAGED_SIZE}: 96m", f"{keys.INCREMENTAL}: false", f"{keys.BACKEND}: rocksdb"]
SETTINGS += [f"{keys.SLOTS}: 2", "execution.checkpointing.interval: 30s"]
FOREIGN = ["s3.secret-key: tulip", "pipeline.name: tulip", "# tulip", "pin: 471100", "", "rest.port: 8081 # tulip"]
ADVICE = {THREADS: "4", keys.INCREMENTAL: "true", keys.WRITE_BUFFER_COUNT: "3", keys.WRITE_BUFFER_SIZE: "32m"}
DEPLOYMENT = "apiVersion: v1\nkind: FlinkDeployment\nmetadata: {name: %s}\nspec:\n  flinkConfiguration:\n"
SERVICE = "  %s:\n    environment:\n      FLINK_PROPERTIES: |\n"


def applied(tool, edit):
    """The file after the tool has had the diff, or None if the tool refused it."""
    edit.path.write_bytes(edit.before.encode())
    done = subprocess.run(TOOLS[tool], input=edit.diff().encode(), cwd=edit.path.parent, capture_output=True)
    text = edit.path.read_bytes().decode()
    assert done.returncode == 0 or text == edit.before
    return None if done.returncode else text


def random_file(rng):
    lines = [*rng.sample(SETTINGS, rng.randint(1, 5)), *rng.sample(FOREIGN, rng.randint(0, 4))]
    rng.shuffle(lines)

    def block(indent):
        return "".join(f"{' ' * indent}{line}".rstrip() + "\n" for line in lines)

    tail = rng.choice(["", "  serviceAccount: flink\n", "  image: tulip\n"])
    # The last two repeat their settings, so that a hunk fits in a wrong place too.
    name, text, resource = rng.choice(
        [
            ("config.yaml", block(0), None),
            ("flink-conf.yaml", block(0), None),
            ("job.yaml", DEPLOYMENT % "a" + block(4) + tail, None),
            ("job.yaml", DEPLOYMENT % "a" + block(4) + tail + "---\n" + DEPLOYMENT % "b" + block(4), rng.choice("ab")),
            ("compose.yaml", "services:\n" + SERVICE % "taskmanager" + block(8) + SERVICE % "x" + block(8), None),
        ]
    )
    return name, rng.choice([text, text, text.rstrip(), text.replace("\n", "\r\n")]), resource


def test_a_diff_is_applied_rightly_or_refused_as_it_says(write):
    rng, seen = random.Random(11), Counter()
    for _ in range(150):
        name, text, resource = random_file(rng)
        advice = dict(rng.sample(sorted(ADVICE.items()), rng.randint(1, 3)))
        changes = ConfigChanges(advice, [keys.MANAGED_SIZE] * rng.randint(0, 1))
        edit = edited(write(name, text), changes, resource)
        diff = edit.diff()
        assert "tulip" not in diff and "4711" not in diff, text
        able = set() if "only --write" in diff else {"zero", "patch"} if "--unidiff-zero" in diff else set(TOOLS)
        for tool in TOOLS:
            assert applied(tool, edit) == (edit.after if tool in able else None), (tool, text, diff)
        seen[len(able)] += 1
    assert seen[3] > 80 and seen[2] > 10 and seen[0] < 15, seen


@pytest.mark.parametrize(
    "name", ["flink-conf.yaml", "config.yaml", "flinkdeployment.yaml", "configmap.yaml", "compose.yaml"]
)
def test_plain_git_adds_settings_to_each_format(sample, name):
    edit = edited(sample(name), ConfigChanges({keys.WRITE_BUFFER_COUNT: "3", keys.MANAGED_FRACTION: "0.55"}))
    assert applied("git", edit) == edit.after != edit.before


@pytest.mark.parametrize(
    ("name", "text", "changes"),
    [
        ("config.yaml", "a: tulip\nb: tulip\n", {THREADS: "4"}),
        ("config.yaml", f"{THREADS}: 2\n", {"s3.secret-key": "tulip"}),
        ("config.yaml", f"{THREADS}: 2\nnotes: |\n  tulip\n  {THREADS}: 2\n", {THREADS: "4"}),
    ],
    ids=["no line gives the place", "only the new line is hidden", "the file ends with the changed line"],
)
def test_what_a_tool_could_get_wrong_is_no_patch(write, name, text, changes):
    edit = edited(write(name, text), ConfigChanges(changes))
    assert "only --write" in edit.diff() and "tulip" not in edit.diff()
    assert [applied(tool, edit) for tool in TOOLS] == [None] * 3
