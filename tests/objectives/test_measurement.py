import pytest

from objectives.measurement import Measurement
from tuner.records.confirmation import Pair
from tuner.records.trial import Entry

FIELDS = {"source": "measured", "outcome": "ok", "options": {}, "checkpoint_s": 2.0}


def test_a_misspelt_figure_is_refused():
    with pytest.raises(ValueError, match="latency_p99"):
        Measurement(**FIELDS, latency_p99=5)
    with pytest.raises(ValueError, match="no field latency_p99"):
        Measurement(**FIELDS).model_copy(update={"latency_p99": 5})
    assert Measurement(**FIELDS).model_copy(update={"latency_p99_ms": 5}).latency_p99_ms == 5


def test_a_stored_record_with_a_field_of_a_later_release_opens():
    later = FIELDS | {"newer": 1}
    assert Entry.model_validate(later | {"number": 0}).checkpoint_s == 2
    assert Pair.model_validate({"rival": later, "finalist": later, "finalist_first": True}).rival.checkpoint_s == 2
