"""Finds the value at which half the calls pass, from outcomes that are partly chance.

The chance of failing is a logistic step. Its place, direction and width are unknown, as are the share of calls that
fail anyway and the share that pass by luck. Bayes' rule is applied on a grid of all five, and each call is placed
where its outcome is expected to tell most about the place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Finding = Literal["passes_above", "passes_below", "always_passes", "always_fails", "unsure"]
_COVERAGE = 0.95
_SURE = 0.9
"""How likely a finding must be before it is given."""

# Places and widths are shares of the range. A step beyond an end means that there is no limit in the range.
_PLACES = np.r_[-1, -0.3, -0.1, np.linspace(0.0025, 0.9975, 200), 1.1, 1.3, 2]
_PLACE_PRIOR = np.r_[[0.03] * 3, [0.82 / 200] * 200, [0.03] * 3]
_INSIDE = slice(3, -3)
_WIDTHS = {0.003: 0.2, 0.01: 0.25, 0.025: 0.25, 0.05: 0.2, 0.1: 0.1}
_FAILS_ANYWAY = {0.005: 0.55, 0.06: 0.3, 0.2: 0.15}
_LUCKY = {0.005: 0.7, 0.08: 0.3}


@dataclass(frozen=True)
class Estimate:
    finding: Finding
    value: float | None = None
    low: float | None = None
    high: float | None = None


class LimitSearch:
    def __init__(self, low: float, high: float, *, whole_numbers: bool = False) -> None:
        self.low, self.high = low, high
        self._digits = -math.floor(math.log10((high - low) / 30))
        self._digits = min(self._digits, 0) if whole_numbers else self._digits
        self.levels = sorted({low, high, *(self._rounded(x) for x in np.linspace(low, high, 61)[1:-1])})
        others = np.einsum("w,a,l->wal", *(list(prior.values()) for prior in (_WIDTHS, _FAILS_ANYWAY, _LUCKY)))
        self._belief: Array = np.einsum("d,p,o->dpo", [0.5, 0.5], _PLACE_PRIOR, others.ravel())
        self._failing = np.stack([self._chance_of_failing(level) for level in self.levels])
        self.calls = 0

    def observe(self, value: float, passed: bool) -> None:
        failing = self._chance_of_failing(value)
        self._belief *= 1 - failing if passed else failing
        self._belief /= self._belief.sum()
        self.calls += 1

    def next_values(self, count: int) -> list[float]:
        """Calls that are placed together cannot learn from each other, so they spread over the likely places."""
        if count > 1 and self.estimate().value is not None:
            shares = self._quantiles(self._belief.sum(axis=(0, 2))[_INSIDE], (np.arange(count) + 0.5) / count)
            return [min(self.levels, key=lambda level: abs(level - value)) for value in shares]
        fails = self._by_answer(np.einsum("xdpo,dpo->xdp", self._failing, self._belief))
        passes = self._by_answer(self._belief.sum(axis=2)[None]) - fails
        doubt = sum(-(joint * np.log(joint / joint.sum(1, keepdims=True) + 1e-300)).sum(1) for joint in (fails, passes))
        best = self.levels[int(np.argmin(doubt))]
        return [best, self.low, self.high, *np.resize(self.levels[1:-1:7] or [best], count).tolist()][:count]

    def estimate(self) -> Estimate:
        places = self._belief.sum(axis=2)
        always_passes, always_fails = self._by_answer(places[None])[0, -2:]
        if max(always_passes, always_fails) >= _SURE:
            return Estimate("always_passes" if always_passes > always_fails else "always_fails")
        direction = int(np.argmax(places[:, _INSIDE].sum(axis=1)))
        if places[direction, _INSIDE].sum() < _SURE:
            return Estimate("unsure")
        tail = (1 - _COVERAGE) / 2
        low, value, high = self._quantiles(places[direction, _INSIDE], [tail, 0.5, 1 - tail])
        step = 10.0**-self._digits
        return Estimate(
            "passes_above" if direction else "passes_below",
            self._rounded(value),
            self._rounded(math.floor(low / step) * step),
            self._rounded(math.ceil(high / step) * step),
        )

    def is_settled(self, precision: float) -> bool:
        found = self.estimate()
        if found.low is None or found.high is None:
            return found.finding != "unsure"
        return found.high - found.low <= precision

    def _chance_of_failing(self, value: float) -> Array:
        """By direction (failing above the step, then below it), place, and the three others together."""
        share = (value - self.low) / (self.high - self.low)
        beyond = np.multiply.outer([1, -1], np.divide.outer(share - _PLACES, list(_WIDTHS)))
        step = (0.5 + 0.5 * np.tanh(beyond / 2))[..., None, None]
        anyway, lucky = np.array(list(_FAILS_ANYWAY))[:, None], np.array(list(_LUCKY))
        chance: Array = anyway + (1 - anyway - lucky) * step
        return chance.reshape(2, len(_PLACES), -1)

    @staticmethod
    def _by_answer(places: Array) -> Array:
        """Each place in the range in each direction, and then all that mean "always passes" and "always fails"."""
        below, above = places[:, :, : _INSIDE.start].sum(axis=2), places[:, :, _INSIDE.stop :].sum(axis=2)
        inside = places[:, :, _INSIDE].reshape(len(places), -1)
        return np.column_stack([inside, above[:, 0] + below[:, 1], below[:, 0] + above[:, 1]])

    def _quantiles(self, weights: Array, shares: Sequence[float] | Array) -> list[float]:
        edges = np.linspace(self.low, self.high, len(weights) + 1)
        return list(map(float, np.interp(shares, np.r_[0, np.cumsum(weights)] / weights.sum(), edges)))

    def _rounded(self, value: float) -> float:
        return min(max(round(float(value), self._digits), self.low), self.high) + 0.0
