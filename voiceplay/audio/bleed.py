"""How much of a channel is only the other speaker, as crosstalk or echo."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

from voiceplay.audio.bands import NOTHING, Powers, frames, ratio

_LONGEST_DELAY = frames(600)
_FEWEST_FRAMES = frames(120)
_MOST_FRAMES = 5000
_LEAST_LIKENESS = 0.25
_MARGIN = ratio(8)
_DECAY_PER_FRAME = ratio(-1)


def _movement(powers: Powers, at: np.ndarray) -> Powers:
    """How each band's level changes over 16 ms. A gain or a filter leaves it as it is."""
    change: Powers = np.log((powers[at] + NOTHING) / (powers[np.maximum(at - 4, 0)] + NOTHING))
    return change.clip(-2, 2)


def _delay(own: Powers, other: Powers, loud: np.ndarray) -> int | None:
    """The delay, in frames, at which `own` is a weaker copy of `other`, if it is at any."""
    source, source_power, own_power = _movement(other, loud), other[loud].sum(axis=1), own.sum(axis=1)
    best, best_likeness = None, _LEAST_LIKENESS
    for delay in range(_LONGEST_DELAY):
        at = np.minimum(loud + delay, len(own) - 1)
        weaker = own_power[at] < source_power / 2
        if weaker.sum() >= _FEWEST_FRAMES:
            sent, heard = source[weaker], _movement(own, at[weaker])
            likeness = np.vdot(sent, heard) / (np.linalg.norm(sent) * np.linalg.norm(heard) + NOTHING)
            if likeness > best_likeness:
                best, best_likeness = delay, likeness
    return best


def bleed_ceiling(own: Powers, other: Powers) -> Powers | None:
    """The most power that `other` accounts for in each frame and band of `own`; None if it does not leak."""
    # What `own` leaked into `other` does not come back, and must not hide the ends of its own words.
    leaked = _leak(other, own)
    return _leak(own, other if leaked is None else np.where(other > leaked, other, 0))


def _leak(own: Powers, other: Powers) -> Powers | None:
    """An upper bound on the copy of `other` in `own`.

    Being quieter than the other side is no evidence of bleed, since a quiet speaker may barge in.
    The evidence is that the bands rise and fall together, at one delay, throughout the recording.
    """
    power = other.sum(axis=1)
    loud = np.flatnonzero(power > np.percentile(power, 99) * ratio(-15))
    loud = loud[:: len(loud) // _MOST_FRAMES + 1]
    delay = _delay(own, other, loud)
    if delay is None:
        return None
    sent, heard = other[loud] + NOTHING, own[np.minimum(loud + delay, len(own) - 1)]
    weaker = heard.sum(axis=1) < sent.sum(axis=1) / 2
    sent, heard = sent[weaker], heard[weaker]
    # Noise and overlap only ever add, so the gain is read where a band is strong, from the lower ratios.
    strong = sent >= np.percentile(sent, 75, axis=0)
    gains = np.nanpercentile(np.where(strong, heard / sent, np.nan), 35, axis=0)
    gains = np.minimum(gains, min(np.median(gains) * ratio(6), 0.5))
    spread = maximum_filter1d(other, 3, axis=0)
    decay = np.array([1, -_DECAY_PER_FRAME], np.float32)
    np.maximum(spread, lfilter(decay.sum(keepdims=True), decay, spread, axis=0), out=spread)
    ceiling = np.zeros_like(own)
    ceiling[delay:] = spread[: len(own) - delay] * (gains * _MARGIN).astype(np.float32)
    return ceiling
