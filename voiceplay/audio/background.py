"""A channel's background near a phrase, and how clearly each frame stands out from it.

Real noise swells in many bands at once, as a wheel or a crowd does. The measures here discount the ways
in which this background moves by itself, so that speech still shows in the ways in which it does not.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from voiceplay.audio.bands import BIN_EDGES, NOTHING, Powers, frames, quantiles, runs
from voiceplay.timeline import union

_BINS = np.diff(BIN_EDGES).astype(np.float32)
_MEAN_OVER_MEDIAN = 1 + 0.6 / _BINS
_INDEPENDENT_BINS = 1 + _BINS / 2
_AVERAGED = frames(52)
_GREATEST_SURPRISE = 10
_GREATEST_SWELL = 50
_REPEATS = 3
"""One click or beep says nothing of the next. This many are a pattern."""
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


def _averaged(powers: Powers) -> Powers:
    return uniform_filter1d(powers, _AVERAGED, axis=0)


@dataclass(frozen=True)
class _Scale:
    """Turns surprises into clarity, which the background seldom brings to 1 by itself."""

    weights: Powers

    @classmethod
    def of(cls, surprises: Powers, steady: float, least_limit: float, headroom: float) -> "_Scale":
        """`steady` is the most that steady noise gives for the mean square of any mix of bands."""
        capped = np.minimum(surprises, _GREATEST_SURPRISE)
        squares, mixes = np.linalg.eigh(capped.T @ capped / len(capped))
        discount = mixes / np.sqrt(np.maximum(squares / steady, 1))
        usual, high = quantiles(cls(discount).clarity(surprises), 0.6, 0.9)
        # The usual caps the limit, so that a beep in a quiet background does not hide the speech.
        return cls(discount / max(least_limit, min(high * headroom, usual * 20)) ** 0.5)

    def clarity(self, surprises: Powers) -> Powers:
        clarity: Powers = np.square(surprises @ self.weights).sum(axis=1)
        return clarity


@dataclass(frozen=True)
class Background:
    noise: Powers
    """The usual power in each band."""
    clatter: float
    """The clarity that separate sounds in the background keep reaching, as keys do."""
    _sudden: _Scale
    _lasting: _Scale
    _covariance: np.ndarray

    @classmethod
    def of(cls, powers: Powers) -> "Background":
        noise = quantiles(powers, 0.5)[0] * _MEAN_OVER_MEDIAN + NOTHING
        surprises = _surprises(powers, noise)
        sudden = _Scale.of(surprises, steady=0.75, least_limit=16, headroom=2.5)
        lasting = _Scale.of(_surprises(_averaged(powers), noise), steady=0.17, least_limit=3, headroom=5)
        clarity = sudden.clarity(surprises)
        peaks = sorted(clarity[slice(*run)].max() for run in union(runs(clarity > 1), bridge=frames(40)))
        clatter = float(peaks[-_REPEATS]) if len(peaks) >= _REPEATS else 0
        swell = np.minimum(_swell(powers, noise), _GREATEST_SWELL).astype(np.float64)
        return cls(noise, clatter, sudden, lasting, swell.T @ swell / len(powers) + _LEAST_COVARIANCE)

    def sudden_clarity(self, powers: Powers, noise: Powers) -> Powers:
        return self._sudden.clarity(_surprises(powers, noise))

    def lasting_clarity(self, powers: Powers, noise: Powers) -> Powers:
        """Finds a hiss too weak for any one frame. The minimum takes back what averaging spreads."""
        return minimum_filter1d(self._lasting.clarity(_surprises(_averaged(powers), noise)), _AVERAGED)

    def likeness(self, powers: Powers, noise: Powers, sound: Powers) -> Powers:
        """How much each frame has of the spectrum `sound`, in standard deviations of the background."""
        shape = np.maximum(_swell(sound, noise[0]), 0)
        weights = np.linalg.solve(self._covariance, shape)
        likeness: Powers = _swell(powers, noise) @ weights / np.sqrt(weights @ shape + NOTHING)
        return likeness
