import json
import subprocess
import sys
from pathlib import Path

import typer
from typer.testing import CliRunner

from flink_config.errors import InputError
from tuner.cli.check import check

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "flink_config" / "samples"


def run(*arguments):
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "80"})


def test_draws_the_split_and_the_budget():
    result = run(SAMPLES / "flinkdeployment.yaml")
    assert result.exit_code == 0
    assert "process size 3 GiB, container limit 3 GiB" in result.stdout
    assert "RocksDB: 300 MiB a slot (managed memory, 3 slots)" in result.stdout
    assert "Write buffers   100 MiB ███████·············  33%" in result.stdout
    assert result.stdout.endswith("No findings\n")
    assert "hunter2" not in result.stdout


def test_json_has_an_entry_for_each_file_and_an_error_exits_1(tmp_path):
    broken = tmp_path / "config.yaml"
    broken.write_text("state.backend.type: hashmap\ntaskmanager.memory.process.size: 2Gi\n")
    result = run("--json", SAMPLES / "compose.yaml", broken)
    good, bad = json.loads(result.stdout)
    assert result.exit_code == 1
    assert (good["container_limit_bytes"], good["slots"], good["findings"]) == (3 * 2**30, 3, [])
    assert (len(good["memory"]), sum(good["memory"].values())) == (8, 3 * 2**30)
    assert (bad["file"], bad["memory"]) == (str(broken), None)
    assert bad["findings"] == [
        {
            "severity": "error",
            "code": "invalid-value",
            "key": "taskmanager.memory.process.size",
            "line": 2,
            "message": "'2Gi' is not a Flink size; write 2g",
        }
    ]


def test_a_users_text_is_shown_as_text(tmp_path):
    path = tmp_path / "[bold]flink-conf.yaml"
    path.write_text("[/red]:smile:\x1b[2J: 1\nrest.port: [link=x]\n")
    output = run(path).stdout
    for text in ("[bold]flink-conf.yaml", "[/red]:smile:\\x1b[2J", "'[link=x]'"):
        assert text in output


def test_bad_input_is_left_to_the_caller_with_nothing_printed(tmp_path):
    result = run("--json", SAMPLES / "config.yaml", tmp_path / "absent.yaml")
    assert isinstance(result.exception, InputError)
    assert result.stdout == ""


def test_imports_nothing_slow():
    code = "import sys, tuner.cli.check; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True, text=True)
    assert not {"mlflow", "pyflink", "optuna", "docker", "numpy"} & set(loaded.stdout.split())
