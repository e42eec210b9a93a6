"""Points MLflow's store in the home folder at the artifacts beside it, wherever the home has been moved or copied."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tuner.tracking.report_file import artifacts_folder

# Someone else's experiment in the same store has runs, and none of them is a study.
_MOVED_EXPERIMENTS = """
    SELECT experiment_id, artifact_location FROM experiments e
    WHERE artifact_location LIKE 'file://%/artifacts' AND artifact_location != :here AND (
        NOT EXISTS (SELECT 1 FROM runs WHERE experiment_id = e.experiment_id)
        OR EXISTS (
            SELECT 1 FROM runs JOIN tags USING (run_uuid)
            WHERE experiment_id = e.experiment_id AND key = 'study_started'
        )
    )
"""
_MOVE_RUNS = """
    UPDATE runs SET artifact_uri = :here || substr(artifact_uri, length(:there) + 1)
    WHERE experiment_id = :id AND substr(artifact_uri, 1, length(:there)) = :there
"""
_MOVE_EXPERIMENT = "UPDATE experiments SET artifact_location = :here WHERE experiment_id = :id"


def follow_home(database: Path, home: Path) -> None:
    """MLflow stores absolute addresses and has no call that changes them, so this edits its two columns."""
    here = artifacts_folder(home).as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for experiment, there in connection.execute(_MOVED_EXPERIMENTS, {"here": here}).fetchall():
            for statement in (_MOVE_RUNS, _MOVE_EXPERIMENT):
                connection.execute(statement, {"id": experiment, "here": here, "there": there})
