"""The workload that an experiment file describes."""

from objectives.workloads import Workload
from objectives.workloads.builtin import BUILTINS, ENTRY_OVERHEAD_BYTES, Shape
from tuner.experiment.baseline import Baseline
from tuner.experiment.document import Document
from tuner.experiment.program_workload import load_program_workload
from tuner.experiment.sql_workload import load_sql_workload

# No managed fraction gives a block cache of this share of the limit.
DEFAULT_STATE_SHARE = 0.7
_INPUT_KEYS = ("rate", "keys", "skew", "compressibility", "state")
_PROGRAM_KEYS = ("rate", "state", "prefill", "args", "savepoint", "network")
_KEYS_OF = {
    "builtin": (*_INPUT_KEYS, "payload", "stand_in"),
    "sql": (*_INPUT_KEYS, "tables", "prefill", "jars", "variables"),
    "jar": (*_PROGRAM_KEYS, "main_class", "args_from"),
    "pyflink": (*_PROGRAM_KEYS, "files"),
}


def load_workload(document: Document, baseline: Baseline, scale: int = 1) -> Workload:
    """Above a `scale` of one, it is that of a miniature. A job with its own source has none."""
    section = document.spec.workload
    kinds = [kind for kind in _KEYS_OF if kind in section.model_fields_set]
    if len(kinds) != 1:
        raise document.error(f"give exactly one of {', '.join(_KEYS_OF)}", "workload")
    for key in sorted(section.model_fields_set - {kinds[0], *_KEYS_OF[kinds[0]]}):
        raise document.error(f"a {kinds[0]} workload does not take this key; remove it", "workload", key)
    state_bytes = section.state or int(DEFAULT_STATE_SHARE * baseline.container.memory_bytes)
    if section.sql is not None:
        return load_sql_workload(document, document.file(section.sql, "workload", "sql"), baseline, scale)
    if section.builtin is None:
        return load_program_workload(document, baseline, state_bytes)
    if section.keys and section.state:
        raise document.error("give keys or state, not both", "workload", "state")
    payload = section.payload or Shape.payload_bytes
    keys = section.keys or round(state_bytes // (payload + ENTRY_OVERHEAD_BYTES), -2) or 100
    return BUILTINS[section.builtin](Shape(max(1, keys // scale), section.skew, payload, section.compressibility))
