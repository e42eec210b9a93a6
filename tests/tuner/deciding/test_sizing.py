"""The walk to the cheapest size, against jobs whose smallest size is known."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from search_spaces.size import steps
from tuner.search.sizing import Size, Sizing, Tried

MEMORIES, CPUS, TODAY = steps(1024, 16384, 128, 4096), steps(0.5, 4, 0.25, 2), Size(4096, 2)
sizes = st.builds(Size, st.sampled_from(MEMORIES), st.sampled_from(CPUS))


def cost(size):
    return 8 * size.cpus + size.memory / 1024


def walk(need, start):
    tried, today = {}, TODAY if need.within(TODAY) else None
    while size := (sizing := Sizing(MEMORIES, CPUS, cost, lambda _: True, tried, today)).next_size(start):
        assert size not in tried
        tried[size] = Tried(need.within(size), size.memory < need.memory)
    return sizing


@given(sizes, sizes)
def test_it_ends_at_the_smallest_size_and_has_seen_a_step_less_of_each_miss(need, start):
    sizing = walk(need, start)
    assert min([*sizing.passed, *filter(None, [sizing.today])], key=cost) == need
    missed = [size for size, tried in sizing.tried.items() if not tried.passed]
    for smaller in (
        *(need._replace(memory=each) for each in MEMORIES if each < need.memory),
        *(need._replace(cpus=each) for each in CPUS if each < need.cpus),
    ):
        assert any(map(smaller.within, missed))


@given(sizes, sizes)
def test_finalists_save_something_and_the_second_has_no_less_of_anything(need, start):
    sizing = walk(need, start)
    finalists = sizing.finalists()
    assert finalists[:1] == ([need] if sizing.today is None or cost(need) <= 0.951 * cost(TODAY) else [])
    assert all(need.within(each) and (sizing.today is None or cost(each) < cost(TODAY)) for each in finalists)


def test_where_no_size_passes_the_one_that_came_nearest_and_saves_something_is_rerun():
    shortfalls = {Size(2048, 1): None, Size(2048, 1.25): 0.3, Size(2048, 1.5): 0.1, Size(3584, 2): 0.01}
    tried = {size: Tried(False, feasible=True, shortfall=each) for size, each in shortfalls.items()}
    assert Sizing(MEMORIES, CPUS, cost, lambda _: True, tried, TODAY).finalists() == [Size(2048, 1.5)]


def test_a_pass_does_not_count_where_a_larger_size_was_slower_than_today():
    tried = {Size(2048, 1): Tried(True), Size(1280, 1.25): Tried(True), Size(2560, 1): Tried(False, feasible=True)}
    assert Sizing(MEMORIES, CPUS, cost, lambda _: True, tried, TODAY).finalists()[0] == Size(1280, 1.25)


def test_a_run_that_was_luck_is_not_the_nearest_miss_either():
    tried = {
        Size(2048, 1): Tried(True, feasible=True, shortfall=-0.1),
        Size(1536, 1): Tried(False, feasible=True, shortfall=0.01),
        Size(2560, 1): Tried(False, feasible=True),
        Size(2048, 1.5): Tried(False, feasible=True, shortfall=0.1),
    }
    assert Sizing(MEMORIES, CPUS, cost, lambda _: True, tried, TODAY).finalists() == [Size(2048, 1.5)]


def test_more_memory_is_tried_where_it_would_spare_a_dearer_cpu():
    tried = {Size(1024, 1.25): Tried(True), Size(1024, 1): Tried(False)}
    assert Sizing(MEMORIES, CPUS, cost, lambda _: True, tried, TODAY).next_size(TODAY) == Size(2048, 1)


@given(st.integers(768, 100_000), st.floats(1.1, 8))
def test_steps_are_round_and_at_most_a_quarter_apart(today, factor):
    found = steps(768, round(today * factor), 128, today)
    assert today in found and all(each % 128 == 0 for each in found[:-1] if each != today)
    assert all(1 < b / a <= 1.25 for a, b in itertools.pairwise(found))
