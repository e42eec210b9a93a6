"""What the recorded study took."""

from experiments.benchmarks.production.records import Records, Row

PHASES = ("rate", "search", "pairs", "soak", "report")


def seconds_by_phase(records: Records, verdict: Row) -> dict[str, float]:
    laps = records.rows("study", attempt=verdict["attempt"])
    return {phase: sum(lap["seconds"] for lap in laps if lap["phase"] == phase) for phase in PHASES}
