"""Timed readings, and the rule that voids those taken while voiceplay's clock slipped."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from voiceplay.analysis.results import Metric
from voiceplay.analysis.turns import at, ms
from voiceplay.record.events import Late
from voiceplay.timeline import Span

# A shorter stall between a reading's edges moves neither of them, and the agent has its audio soon after.
_STALL_MS = 50
_MARGIN_MS = 20


class Slips:
    def __init__(self, late: Sequence[Late]) -> None:
        self._slips = [
            (Span(at(e.at_ms - _MARGIN_MS), at(e.at_ms + e.late_ms + e.unsettled_ms + _MARGIN_MS)), e.late_ms)
            for e in late
        ]

    def touch(self, reading: Span) -> bool:
        return any(
            any(slip.start <= edge <= slip.end for edge in reading) or (late_ms >= _STALL_MS and slip.overlaps(reading))
            for slip, late_ms in self._slips
        )

    def metric(self, readings: Iterable[Span], if_none: str, **counts: Any) -> Metric:
        """A metric of each reading's length."""
        values: list[float] = []
        voided: list[float] = []
        for reading in readings:
            (voided if self.touch(reading) else values).append(ms(reading.length))
        if not values:
            reason = "voiceplay's clock slipped during every reading" if voided else if_none
            return Metric(values=[], voided=voided, unmeasured=reason, **counts)
        return Metric(
            values=values, voided=voided, p50=statistic(values, "p50"), p95=statistic(values, "p95"), **counts
        )


def statistic(values: Sequence[float], name: str) -> float:
    """`count`, `mean`, or a percentile by linear interpolation."""
    if name == "count":
        return len(values)
    percentile = {"min": "p0", "median": "p50", "max": "p100"}.get(name, name)
    return round(float(np.mean(values) if name == "mean" else np.percentile(values, int(percentile[1:]))), 1)


def single(value: float | None, if_none: str, digits: int = 1, **counts: Any) -> Metric:
    return Metric(unmeasured=if_none, **counts) if value is None else Metric(value=round(value, digits), **counts)


def share(part: float, whole: float, if_none: str, **counts: Any) -> Metric:
    return single(part / whole if whole else None, if_none, 3, **counts)
