"""Span algebra, against plain sets of samples."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.timeline import Span, gaps, intersection, to_ms, to_samples, total, union

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
spans = st.lists(st.builds(Span, st.integers(0, 60), st.integers(0, 60)), max_size=8)


def samples(spans):
    return {sample for span in spans for sample in range(*span)}


@seeded
@given(spans)
def test_a_union_covers_the_same_samples(given):
    assert samples(union(given)) == samples(given)
    assert total(given) == len(samples(given))


@seeded
@given(spans, st.integers(0, 10))
def test_a_bridge_closes_exactly_the_short_gaps(given, bridge):
    merged = union(given, bridge)
    assert all(after.start - before.end > bridge for before, after in pairwise(merged))
    assert samples(merged) == samples(given) | samples(gap for gap in gaps(given) if gap.length <= bridge)


@seeded
@given(spans, spans)
def test_an_intersection_holds_the_shared_samples(first, second):
    assert samples(intersection(first, second)) == samples(first) & samples(second)


@seeded
@given(spans.filter(samples))
def test_gaps_are_the_rest_between_the_first_sample_and_the_last(given):
    covered = samples(given)
    assert samples(gaps(given)) == set(range(min(covered), max(covered))) - covered


@seeded
@given(st.integers(0, 10**9), st.sampled_from([8_000, 16_000]))
def test_a_position_survives_being_written_in_milliseconds(position, rate):
    assert abs(to_samples(to_ms(position, rate), rate) - position) <= 1
