"""Spans of integer samples, and the algebra that talk share, overlap and silence come from."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Span(NamedTuple):
    """The samples from `start` up to, but not including, `end`."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


def union(spans: Iterable[Span], bridge: int = 0) -> list[Span]:
    """Sorted, disjoint spans covering the same samples, and any gaps of `bridge` samples or fewer."""
    merged: list[Span] = []
    for span in sorted(span for span in spans if span.length > 0):
        if merged and span.start - merged[-1].end <= bridge:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def intersection(first: Iterable[Span], second: Iterable[Span]) -> list[Span]:
    left, right = union(first), union(second)
    shared: list[Span] = []
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i].overlaps(right[j]):
            shared.append(Span(max(left[i].start, right[j].start), min(left[i].end, right[j].end)))
        if left[i].end <= right[j].end:
            i += 1
        else:
            j += 1
    return shared


def gaps(spans: Iterable[Span]) -> list[Span]:
    """What lies between the spans; nothing before the first or after the last."""
    return [Span(before.end, after.start) for before, after in pairwise(union(spans))]


def total(spans: Iterable[Span]) -> int:
    return sum(span.length for span in union(spans))


def to_samples(ms: float, rate: int) -> int:
    return round(ms * rate / 1000)


def to_ms(samples: int, rate: int) -> float:
    return round(samples * 1000 / rate, 1)
