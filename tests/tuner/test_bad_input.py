"""Slips and mishaps get their cause, their place and the right exit code."""

import re
from pathlib import Path

import pytest

from flink_config import keys
from flink_config.files import read_config
from flink_config.sizes import GIB
from objectives.image import require_image_name

SIZED = f"{keys.PROCESS_SIZE}: 2g\n{keys.BACKEND}: rocksdb\n"


def test_version(cli):
    done = cli("--version")
    assert done.code == 0 and re.fullmatch(r"flink-tuner \d+\.\d+\S*\n", done.out)


@pytest.mark.parametrize(
    ("image", "cause"), [("shop/job:${GIT_SHA}", "holds a placeholder"), ("Shop Job", "is not a valid name")]
)
def test_a_bad_image_name_is_bad_input_where_an_image_is_needed(cli, job_file, monkeypatch, image, cause):
    monkeypatch.setattr("objectives.real.runners.connect", lambda: pytest.fail("the engine was asked"))
    path = job_file(f"container:\n  image: '{image}'")
    cli("trial", path).refused(2, "job.yaml:4: container.image", cause)
    assert cli("trial", path, "--runner", "surrogate", "--json").json[0]["source"] == "predicted"


@pytest.mark.parametrize("name", ["flink", "Host.example:5000/a/b_c:V1.2-x", f"a/b:1@sha256:{'0' * 64}", "0123abcd"])
def test_a_sound_image_name_is_taken(name):
    assert require_image_name(name, "image") is None


def test_init_leaves_no_part_of_a_file(cli, monkeypatch):
    Path("config.yaml").write_text(SIZED)
    real_open = Path.open

    def full_once_made(path, mode="r", *args, **more):
        if mode != "x":
            return real_open(path, mode, *args, **more)
        path.touch()
        return real_open(Path("/dev/full"), "w")

    monkeypatch.setattr(Path, "open", full_once_made)
    cli("init", "config.yaml", "-o", "new.yaml").refused(3, "new.yaml", "Free some space")
    assert not Path("new.yaml").exists()


def test_a_long_string_with_many_aliases_is_refused(cli):
    Path("config.yaml").write_text(f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 20_000}]\n")
    cli("check", "config.yaml").refused(2, "config.yaml:2", "aliases expand")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.yaml", f"{keys.PROCESS_SIZE}:~2g\n"),
        ("config.yaml", f"{SIZED}{keys.SLOTS}:~2\n"),
        ("config.yaml", f"{SIZED}{keys.MANAGED_SIZE}: 1~g\n"),
        ("config.yaml", f"{SIZED}execution:\n~~checkpointing.interval: 1s\n"),
        ("flink-conf.yaml", f"{SIZED}{keys.SLOTS}:~2\n"),
        ("job.sql", "SET 'a'~'b';"),
    ],
)
def test_check_names_a_no_break_space(cli, name, text):
    Path(name).write_text(text.replace("~", "\u00a0"))
    done = cli("check", name, "--json")
    assert "no-break space (U+00A0)" in done.out + done.err


@pytest.mark.parametrize("line", ["budget: {trials:~3}", "budget:\n~~trials: 3", f"flink: {{{keys.SLOTS}:~2}}"])
def test_an_experiment_names_a_no_break_space(cli, job_file, line):
    cli("trial", job_file(line.replace("~", "\u00a0")), "--runner", "surrogate").refused(2, "no-break space")


def test_the_script_around_an_unreadable_set_is_checked(cli):
    Path("job.sql").write_text(f"SET 'password' 'tulip';\nSET '{keys.WRITE_BUFFER_COUNT}' = 'many';\n")
    done = cli("check", "job.sql")
    assert done.code == 1 and "tulip" not in done.out
    assert re.findall(r"error line (\d).*\[(.+)\]", done.out) == [("1", "unreadable-set"), ("2", "invalid-value")]


def test_helm_resources_by_role_are_the_limit(tmp_path):
    limits = "  jobmanager: {limits: {memory: 1Gi}}\n  taskmanager: {limits: {memory: 3Gi, cpu: 2}}\n"
    (path := tmp_path / "values.yaml").write_text(
        f"flinkConfiguration:\n  {keys.PROCESS_SIZE}: 2g\nresources:\n{limits}"
    )
    config = read_config(path)
    assert (config.limit_bytes, config.limit_stated, config.cpus) == (3 * GIB, True, 2)
