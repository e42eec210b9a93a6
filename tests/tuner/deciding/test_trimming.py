"""Which of the favourite's changes stay, in a job whose counters the test decides."""

from types import SimpleNamespace

import pytest

from objectives.measurement import PerEvent
from tests.tuner.deciding.runs import paired, run
from tests.tuner.deciding.test_finalists import letters, made, trial  # noqa: F401
from tuner.confirmation.reasons import reasons
from tuner.records.confirmation import Contest, Finalist
from tuner.records.counters import Effect
from tuner.search.trimming import next_probe, trim

COUNTERS = {"block_misses": 2.0, "compaction_bytes": 3000, "cpu_us": 100}


@pytest.fixture
def trimmed(made):  # noqa: F811
    """`world` has the counters and figures of the settings that differ from the favourite, by their names."""

    def measure(name, fields, scale):
        counters = {key: fields.get(key, usual) for key, usual in COUNTERS.items()}
        figures = {key: value for key, value in fields.items() if key not in COUNTERS}
        scale = figures.pop("scale", scale)
        entry = trial(made, name, len(name), per_event=PerEvent(events=9, **counters), scale=scale, **figures)
        if scale > 1:
            return entry.model_copy(update={"source": "predicted", "machine_speed": 100, "miniature": entry})
        return entry

    def walk(world, scale=8, favourite_scale=None, shortened="ftw"):
        world = {"": {"block_misses": 9}, "w": {"block_misses": 9}} | world
        entries, probes = [measure("", world[""], scale), measure("ftw", {}, favourite_scale or scale)], []
        first = trial(made, shortened)
        finalist = SimpleNamespace(trial=3, params=first.params, reverted=shortened != "ftw", undoing_costs={})
        finalist.undoing_costs = {key: "wtf".index(letters([key])) for key in entries[1].changes}
        while setting := next_probe(made, finalist, entries, probes):
            probes.append(measure(name := letters(setting.changes), world.get(name, {}), scale))
        found = trim(made, entries[1], entries, probes)
        walk.probes, walk.kept = [letters(each.changes) for each in probes], found.kept
        return letters(found.left.changes)

    return walk


@pytest.mark.parametrize(
    ("without_w", "stays"),
    [
        ({"block_misses": 2.07}, False),
        ({"block_misses": 2.09}, True),
        ({"compaction_bytes": 3140}, False),
        ({"compaction_bytes": 3160}, True),
        ({"cpu_us": 109}, False),
        ({"cpu_us": 111}, True),
        ({"cpu_us": 130, "speed": 80}, False),
        ({"cpu_us": 95, "speed": 125}, True),
        ({"headroom": 0.29}, False),
        ({"headroom": 0.27}, True),
        ({"latency": 2000}, False),
        ({"latency": 2200}, True),
        ({"scale": 1}, True),
        ({"outcome": "fell_behind"}, True),
        ({"capacity": 9}, True),
    ],
)
def test_a_change_stays_only_if_a_counter_or_a_requirement_needs_it(trimmed, without_w, stays):
    assert trimmed({"ft": without_w, "f": without_w}) == "f" + "w" * stays


@pytest.mark.parametrize(("headroom", "left"), [(0.27, "f"), (0.25, "fw")])
def test_a_measured_headroom_may_scatter_more(trimmed, headroom, left):
    assert trimmed({"ft": {"headroom": headroom}, "f": {"headroom": headroom}}, scale=1) == left


def test_of_two_changes_that_do_the_same_work_one_stays(trimmed):
    assert trimmed({"f": {"compaction_bytes": 6000}, "t": {"block_misses": 3}}) == "ft"
    assert trimmed.probes == ["ft", "f", "t"]
    assert trimmed.kept["compaction_threads"].effect == Effect(
        scale=8, name="compaction_bytes", with_it=3000, without=6000
    )


def test_small_losses_do_not_add_up(trimmed):
    steps = {"ft": {"cpu_us": 109.9}, "f": {"cpu_us": 120.5}, "t": {"block_misses": 3}}
    assert trimmed(steps) == "ft"


def test_nothing_is_left_of_a_favourite_with_todays_counters(trimmed):
    assert (trimmed({"": {}}), trimmed.probes) == ("", ["ft", "f"])


def test_one_probe_is_enough_where_the_model_has_shortened_rightly(trimmed):
    assert (trimmed({}, shortened="f"), trimmed.probes) == ("f", ["f"])


def test_the_counters_bring_back_a_change_that_the_model_dropped(trimmed):
    assert trimmed({"f": {"block_misses": 3}, "ft": {"block_misses": 3}, "w": {"cpu_us": 150}}, shortened="f") == "fw"


def test_miniatures_are_compared_with_a_miniature_of_the_favourite(trimmed):
    cheaper = {"cpu_us": 50}
    assert trimmed({"ftw": cheaper, "fw": cheaper}, favourite_scale=1) == "fw"
    assert trimmed.probes[:2] == ["ft", "ftw"]


def test_trials_without_counters_are_not_probed(made):  # noqa: F811
    favourite = trial(made, "ft", 1)
    assert next_probe(made, Finalist(options={}, trial=1), [trial(made, ""), favourite], []) is None


def why(finalist, before=(), after=()):
    pairs = paired([run(latency=9000, **dict(before))] * 3, [run(latency=300, **dict(after))] * 3)
    return list(reasons(Contest(finalist=finalist, rival="baseline", pairs=pairs), "latency"))


def test_the_line_that_matters_most_comes_first_with_its_own_share_and_reason():
    effects = {
        "a": Effect(scale=8, name="headroom", with_it=500 << 20, without=400 << 20),
        "b": Effect(scale=8, name="uploaded_bytes", with_it=2900, without=3400),
        "c": Effect(scale=1, name="block_misses", with_it=2.1, without=2.5),
    }
    costs = {"a": -0.1, "b": 0.25, "c": 0.75}
    changes = dict.fromkeys("dabc", "1")
    assert why(Finalist(options={}, changes=changes, trial=1, undoing_costs=costs, effects=effects)) == [
        (
            "c",
            "about 75% of the gain in p99 latency (predicted);"
            " block misses for each event: 2.10 with it, 2.50 without (measured at full size)",
        ),
        (
            "b",
            "about 25% of the gain in p99 latency (predicted);"
            " bytes uploaded for each event: 2,900 with it, 3,400 without (measured at 1/8 scale)",
        ),
        ("a", "headroom: 500 MiB with it, 400 MiB without (predicted from 1/8 scale)"),
        ("d", "no metric shows its own effect, but it was in the reruns"),
    ]


def test_without_probes_a_metric_explains_one_line_and_the_hit_rate_none():
    finalist = Finalist(options={}, changes={"blocksize": "8k", "use-bloom-filter": "true"}, trial=1)
    counted = ({"per_event": PerEvent(events=9, block_misses=each)} for each in (2.5, 2))
    assert [reason for _, reason in why(finalist, *counted)] == [
        "block misses for each event went from 2.50 to 2.00 (measured in the reruns, all changes together)",
        "no metric shows its own effect, but it was in the reruns",
    ]
    assert not any("misses" in reason for _, reason in why(finalist, {"cache_hit_rate": 0.5}, {"cache_hit_rate": 0.9}))


def test_the_overheads_cap_claims_no_effect_of_its_own():
    changes = {"taskmanager.memory.jvm-overhead.fraction": "0.27", "taskmanager.memory.jvm-overhead.max": "1106m"}
    found = why(Finalist(options=changes, changes=changes, trial=1), {"io_wait_share": 0.3}, {"io_wait_share": 0.1})
    assert found[0][1].startswith("time waiting for the disk went from 30% to 10%")
    assert found[1][1] == "Flink would cap jvm-overhead.fraction without it"
