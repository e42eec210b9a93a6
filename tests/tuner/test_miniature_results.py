"""A study on miniatures is a real one, and none of its predicted figures passes for a measurement."""

import csv
import io

import pytest

from flink_config.keys import COMPRESSION
from objectives.measurement import Measurement, PerEvent
from tests.tuner.deciding.runs import entry, run
from tests.tuner.worlds import BLOOM, SEARCH, figures
from tuner.records.setting import setting_at
from tuner.report.charts import checkpoint_phases
from tuner.report.page import report_html
from tuner.report.text import pareto_csv, summary_markdown
from tuner.result.conclusion import Result
from tuner.search.model_fitter import ModelFitter
from tuner.study.worker import Study
from tuner.tracking.tracker import Tracker


def world(options, _):
    """The filter saves block misses, LZ4 saves bytes, and no other knob does anything."""
    misses, size = 2.5 - (options.get(BLOOM) == "true"), 0.8 if options.get(COMPRESSION) == "LZ4_COMPRESSION" else 1
    return figures(200 * misses**2 * size, size, heap_after_gc_share=0.1, gc_time_share=0.01) | {
        "per_event": PerEvent(
            events=1000, block_misses=misses, compaction_bytes=4000 * size, uploaded_bytes=3000 * size
        ),
        "checkpoint_bytes": round(size * (100 << 20)),
        "checkpoint_stored_bytes": round(size * (1000 << 20)),
        "checkpoint_phases_s": {"start_delay": 0.1, "alignment": 0, "sync": 0.3, "async": 0.6},
    }


@pytest.fixture
def study(cli, job_file, scripted, no_mlflow, monkeypatch):
    """Every trial of the search but the first is a miniature."""
    search, measure = Study._next, Study.measure

    def next_setting(self, *given):
        return setting_at(self.experiment, {}) if len(self.handle.entries) == 1 else search(self, *given)

    def miniature(self, *given):
        found = measure(self, *given)
        if not self.handle.entries:
            return found
        own = Measurement(
            source="measured", outcome="ok", options={}, scale=8, latency_p99_ms=7, per_event=found.per_event
        )
        return found.model_copy(update={"source": "predicted", "scale": 8, "miniature": own})

    monkeypatch.setattr("tuner.study.scaling.Miniatures.anchor", lambda *_: None)
    monkeypatch.setattr(Study, "_next", next_setting)
    monkeypatch.setattr(Study, "measure", miniature)
    scripted(world=world)
    return lambda confirm: cli("run", job_file(SEARCH, confirm=confirm), "--trials", 5, "--json")


def test_every_view_says_what_is_predicted(study, cli, tmp_path):
    done = study("false")
    result, shown = Result.model_validate(done.json), cli("show", "job").out
    assert (result.verdict, result.baseline.number, result.recommended.scale) == ("unconfirmed", 0, 8)
    assert 1 not in [each.number for each in result.shown] and "It has not run at full size." in result.headline
    assert "trial 2: ok; predicted from 1/8 scale: p99 latency 360 ms" in done.err
    assert "Miniatures: 4 trials of the search ran at 1/8 scale." in shown
    assert "~360 ms" in shown and " 1,250 ms" in shown and "~ is predicted from 1/8 scale" in shown
    assert result.checkpoint_bytes.basis == "measured at 1/8 scale"
    assert result.checkpoint_bytes.rows == [("uploaded for each event", "3,000 B", "2,400 B", "-20%")]
    assert "| 5,000/s | predicted from 1/8 scale |" in summary_markdown(result)
    rows = list(csv.DictReader(io.StringIO(pareto_csv(result))))
    assert [(row["source"], row["scale"]) for row in rows[:2]] == [("measured", "1"), ("predicted", "8")]
    assert [label.get_text() for label in checkpoint_phases(result).axes[0].get_yticklabels()] == ["today"]
    assert cli("status", "--json").json[0]["headroom_predicted"]
    (config := tmp_path / "config.yaml").write_text(
        "".join(f"{key}: {value}\n" for key, value in result.production_options.items())
    )
    assert "measured once at 1/8 scale and unconfirmed" in cli("apply", "job", config, "--other-file").err


def test_it_is_confirmed_with_only_the_changes_that_the_counters_need(study, cli):
    result = Result.model_validate(study("true").json)
    assert (result.verdict, list(result.changes), list(result.reasons)) == ("change", *[[BLOOM, COMPRESSION]] * 2)
    assert result.reasons[BLOOM] == (
        "about 82% of the gain in p99 latency (predicted);"
        " block misses for each event: 1.50 with it, 2.50 without (measured at 1/8 scale)"
    )
    assert (result.recommended.source, result.recommended.scale) == ("measured", 1)
    assert result.checkpoint_bytes.rows[2] == ("stored", "1000 MiB", "800 MiB", "-20%")
    assert "<td>predicted from 1/8 scale</td>" in report_html(result)
    assert not cli("status", "--json").json[0]["headroom_predicted"]


def miniature_of(trial):
    own = run(latency=7, scale=8, per_event=PerEvent(events=9, block_misses=2))
    return trial.model_copy(update={"source": "predicted", "scale": 8, "miniature": own, "per_event": own.per_event})


def test_the_model_learns_from_miniatures_and_is_calibrated_without_them(experiment, scripted, monkeypatch):
    loaded, seen = experiment(f"name: x\nworkload: deduplication\n{SEARCH}"), []
    monkeypatch.setattr("tuner.search.model_fitter._CALIBRATION_TRIALS", (1, 2))
    monkeypatch.setattr("tuner.search.model_fitter.calibrated", lambda start, each: seen.append(each) or start)
    today = entry(0, True, latency=1000, options=dict(loaded.job.baseline))
    tried = entry(2, latency=200).model_copy(update=dict(setting_at(loaded, {"bloom_filter": True})))
    job_model, trials = ModelFitter(loaded).job_model([today, miniature_of(today), miniature_of(tried)])
    assert [each.number for each in trials] == [0, 2]
    assert [each.figures["latency_p99_ms"].tolist() for each in seen] == [[1000]]
    before, after = job_model.about(job_model.tried)["latency"].mean
    assert before - after > 0.5


def test_mlflow_keeps_a_miniatures_figures_apart():
    logged = {}

    class Client:
        def create_run(self, _, tags, run_name):
            logged.update(tags, name=run_name)
            return type("Run", (), {"info": type("Info", (), {"run_id": ""})})

        def log_batch(self, _, metrics, params):
            logged.update({each.key: each.value for each in metrics})

        def set_terminated(self, _):
            pass

    tracker = object.__new__(Tracker)
    vars(tracker).update(_client=Client(), run_id="", _experiment="", _children={}, _roles={})
    tracker.log_trials([miniature_of(entry(1, True, latency=900))])
    assert (logged["name"], logged["baseline"], logged["scale"]) == ("trial 1 (baseline) at 1/8 scale", "false", "8")
    assert (logged["predicted.latency_p99_ms"], logged["miniature.latency_p99_ms"]) == (900, 7)
    assert logged["miniature.per_event.block_misses"] == 2 and not any(key.startswith("measured") for key in logged)


def test_a_result_says_when_latency_is_at_its_floor(cli, job_file, scripted, no_mlflow):
    scripted(figures(101), figures(105, capacity_eps=15_000))
    result = cli("run", job_file(), "--trials", 2, "--json").json
    assert result["recommended"]["number"] == 1
    assert any(
        "changed settings, p99 latency is at Flink's buffer timeout (100 ms)" in each for each in result["notes"]
    )
