"""A channel's background near a phrase, and how clearly each frame stands out from it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from voiceplay.audio.bands import BIN_EDGES, NOTHING, Powers, frames

_BINS = np.diff(BIN_EDGES).astype(np.float32)
_MEAN_OVER_MEDIAN = 1 + 0.6 / _BINS
_INDEPENDENT_BINS = 1 + _BINS / 2
_AVERAGED = frames(52)


def _surprise(powers: Powers, noise: Powers) -> Powers:
    """For each frame, the log likelihood ratio of there being more than the noise."""
    excess = np.maximum(powers / noise, 1)
    scores: Powers = (excess - 1 - np.log(excess)) @ _INDEPENDENT_BINS
    return scores


def _averaged(powers: Powers) -> Powers:
    return uniform_filter1d(powers, _AVERAGED, axis=0)


def _seldom_reached(surprises: Powers, headroom: float) -> float:
    """The 60th percentile caps this, so that a beep in a quiet background does not hide the speech."""
    usual, high = np.percentile(surprises, (60, 90))
    return float(min(high * headroom, usual * 20))


@dataclass(frozen=True)
class Background:
    """Clarity is surprise on this background's own scale: it seldom reaches 1 by itself."""

    noise: Powers
    """The usual power in each band."""
    sudden_limit: float
    lasting_limit: float

    @classmethod
    def of(cls, powers: Powers) -> "Background":
        noise = np.median(powers, axis=0) * _MEAN_OVER_MEDIAN + NOTHING
        return cls(
            noise,
            sudden_limit=max(16, _seldom_reached(_surprise(powers, noise), 2.5)),
            lasting_limit=max(3, _seldom_reached(_surprise(_averaged(powers), noise), 5)),
        )

    def sudden_clarity(self, powers: Powers, noise: Powers) -> Powers:
        return _surprise(powers, noise) / self.sudden_limit

    def lasting_clarity(self, powers: Powers, noise: Powers) -> Powers:
        """Finds a hiss too weak for any one frame. The minimum takes back what averaging spreads."""
        return minimum_filter1d(_surprise(_averaged(powers), noise), _AVERAGED) / self.lasting_limit
