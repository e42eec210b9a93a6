import pytest

from objectives.surrogate import SurrogateRunner


class ScriptedRunner(SurrogateRunner):
    """Stands in for real Flink. Each step of `script` is an error to raise, or fields to put in a measurement."""

    def __init__(self, job, script=()):
        super().__init__(job)
        self.job, self.script, self.asked = job, list(script), []

    def measure(self, options, rate_eps):
        self.asked.append(options)
        step = self.script.pop(0) if self.script else {}
        if isinstance(step, BaseException):
            raise step
        fields = {"source": "measured", "machine_speed": 100, **step}
        return self.job.require.judge(super().measure(options, rate_eps).model_copy(update=fields))


@pytest.fixture
def scripted(monkeypatch):
    """`scripted(steps)` makes the commands use a ScriptedRunner, and returns the list of those that they made."""

    def use(*script):
        made = []

        def make(name, job, *_, **__):
            made.append(ScriptedRunner(job, script))
            return made[-1]

        monkeypatch.setattr("tuner.runners.make_runner", make)
        return made

    return use


@pytest.fixture
def no_mlflow(monkeypatch):
    """For tests that do not look at MLflow, whose store takes seconds to make."""

    class Nowhere:
        run_id = None

        def __init__(self, *_):
            self.log_trials = self.log_result = lambda *_, **__: None

    monkeypatch.setattr("tuner.tracked.Tracker", Nowhere)


@pytest.fixture
def job_file(tmp_path):
    def write(more="", rate=1000):
        path = tmp_path / "job.yaml"
        path.write_text(f"name: job\nworkload: {{builtin: window-aggregate, rate: {rate}}}\n{more}")
        return path

    return write
