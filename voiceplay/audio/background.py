"""A channel's background near a phrase, and how clearly each frame stands out from it.

Real noise swells in many bands at once, as a wheel or a crowd does. Both measures here discount the ways
in which this background moves by itself, so that speech still shows in the ways in which it does not.
"""

from dataclasses import dataclass

import numpy as np

from voiceplay.audio.bands import BIN_EDGES, NOTHING, Powers, frames, quantiles, runs
from voiceplay.timeline import union

_BINS = np.diff(BIN_EDGES).astype(np.float32)
_MEAN_OVER_MEDIAN = 1 + 0.6 / _BINS
_INDEPENDENT_BINS = 1 + _BINS / 2
_STEADY = 0.75
"""The most that steady noise gives for the mean square of any mix of surprises."""
_GREATEST_SURPRISE = 10
_GREATEST_SWELL = 50
_REPEATS = 3
"""One click or beep says nothing of the next. This many are a pattern."""
_LEAST_LIMIT = 16
_HEADROOM = 2.5
_LEAST_COVARIANCE = np.eye(len(_BINS)) / 200


def _surprises(powers: Powers, noise: Powers) -> Powers:
    """In each band, the root of the log likelihood ratio of there being more than the noise."""
    excess = np.maximum(powers / noise, 1)
    surprises: Powers = np.sqrt(np.maximum(excess - 1 - np.log(excess), 0) * _INDEPENDENT_BINS)
    return surprises


def _swell(powers: Powers, noise: Powers) -> Powers:
    """In each band, the amplitude above or below the noise's, as a share of it."""
    swell: Powers = np.sqrt(powers / noise) - 1
    return swell


@dataclass(frozen=True)
class Background:
    noise: Powers
    """The usual power in each band."""
    clatter: float
    """The clarity that separate sounds in the background keep reaching, as keys do."""
    _discount: Powers
    _limit: float
    _covariance: np.ndarray

    @classmethod
    def of(cls, powers: Powers) -> "Background":
        noise = quantiles(powers, 0.5)[0] * _MEAN_OVER_MEDIAN + NOTHING
        surprises = _surprises(powers, noise)
        swell = np.minimum(_swell(powers, noise), _GREATEST_SWELL).astype(np.float64)
        capped = np.minimum(surprises, _GREATEST_SURPRISE)
        squares, mixes = np.linalg.eigh(capped.T @ capped / len(powers))
        discount = mixes / np.sqrt(np.maximum(squares / _STEADY, 1))
        scores = np.square(surprises @ discount).sum(axis=1)
        usual, high = quantiles(scores, 0.6, 0.9)
        # The usual caps the limit, so that a beep in a quiet background does not hide the speech.
        limit = max(_LEAST_LIMIT, min(high * _HEADROOM, usual * 20))
        peaks = sorted(scores[slice(*run)].max() for run in union(runs(scores > limit), bridge=frames(40)))
        clatter = float(peaks[-_REPEATS] / limit) if len(peaks) >= _REPEATS else 0
        return cls(noise, clatter, discount, float(limit), swell.T @ swell / len(powers) + _LEAST_COVARIANCE)

    def clarity(self, powers: Powers, noise: Powers) -> Powers:
        """How far each frame stands out in any way. The background seldom reaches 1 by itself."""
        clarity: Powers = np.square(_surprises(powers, noise) @ self._discount).sum(axis=1) / self._limit
        return clarity

    def likeness(self, powers: Powers, noise: Powers, sound: Powers) -> Powers:
        """How much each frame has of the spectrum `sound`, in standard deviations of the background."""
        shape = np.maximum(_swell(sound, noise[0]), 0)
        weights = np.linalg.solve(self._covariance, shape)
        likeness: Powers = _swell(powers, noise) @ weights / np.sqrt(weights @ shape + NOTHING)
        return likeness
