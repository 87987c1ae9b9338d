"""Roughly where a channel has speech in the foreground, to within a few of the voice detector's windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, percentile_filter

from voiceplay.audio.background import Background
from voiceplay.audio.bands import HOP, NOTHING, Mask, Powers, frames, quantiles, ratio, runs
from voiceplay.audio.samples import Samples
from voiceplay.timeline import Span, union

POSSIBLE, LUKEWARM, LIKELY, CERTAIN = 0.03, 0.2, 0.5, 0.97
"""Grades of Silero's chance of speech. A murmuring crowd reaches `LIKELY`, but not `CERTAIN`."""

_FRAMES_PER_CHANCE = 512 // HOP
_DETECTOR_LAG = 3 * _FRAMES_PER_CHANCE
_LONGER_THAN_A_CLICK = frames(44)
_FLOOR_STEP = frames(48)
_CONTEXT = frames(2000)
_BESIDE = frames(200)
_SILENT = 100 * NOTHING


@dataclass(frozen=True)
class Phrase:
    frames: Span
    chance: float
    level: float
    """The power of the loudest vowel."""
    background: Background
    noise_before: Powers
    noise_after: Powers


def find_phrases(powers: Powers, bleed: Powers, chances: Samples) -> Iterator[Phrase]:
    """`bleed` is the part of `powers` that may be the other speaker, and `chances` is Silero's output."""
    chance = chances[np.minimum(np.arange(len(powers)) // _FRAMES_PER_CHANCE, len(chances) - 1)]
    soon = maximum_filter1d(chance, _DETECTOR_LAG + 1, origin=-_DETECTOR_LAG // 2)
    heard = median_filter(powers.sum(axis=1), _LONGER_THAN_A_CLICK)
    own = median_filter(np.maximum(powers - bleed, 0).sum(axis=1), _LONGER_THAN_A_CLICK, mode="constant")
    floor = _floor(heard, 20)
    margin = _margin(floor, _floor(heard, 3), steepness=8, most_db=12)

    foreground = (soon >= LUKEWARM) & (own > floor * margin + _SILENT)
    foreground |= (chance >= CERTAIN) & (own > floor * ratio(2) + _SILENT)
    foreground |= _overlooked_words(own, floor, soon)
    is_background = ~maximum_filter1d(foreground, frames(200) + 1) & (bleed.sum(axis=1) <= 2 * floor)
    background_frames = np.flatnonzero(is_background)

    for span in union(runs(foreground), bridge=frames(150)):
        level, best = float(own[slice(*span)].max()), float(soon[slice(*span)].max())
        before, after = np.searchsorted(background_frames, span)
        near = np.r_[background_frames[:before][-_CONTEXT:], background_frames[after:][:_CONTEXT]]
        if len(near) < frames(40):
            background = Background.of(np.zeros_like(powers[:1]))
        elif best >= CERTAIN or _stands_out(level, heard[near], chance[near]):
            background = Background.of(powers[near])
        else:
            continue
        sides = span.start - 2 * _BESIDE, span.end + _BESIDE
        noises = (_noise_beside(powers, is_background, first, background.noise) for first in sides)
        yield Phrase(span, best, level, background, *noises)


def _floor(power: Powers, percentile: int) -> Powers:
    """The power of the quiet moments within five seconds. A short clip may have none."""
    if len(power) < _CONTEXT:
        return np.zeros_like(power)
    floor = percentile_filter(power[::_FLOOR_STEP], percentile, frames(10_000) // _FLOOR_STEP, mode="mirror")
    return np.repeat(floor, _FLOOR_STEP)[: len(power)]


def _margin(high: Powers, low: Powers, steepness: int, most_db: float) -> Powers:
    """How far speech must rise above a background: the steadier that is, the less."""
    margin: Powers = np.minimum((high + NOTHING) / (low + NOTHING), 10) ** steepness
    return margin.clip(ratio(4), ratio(most_db))


def _overlooked_words(own: Powers, floor: Powers, chance: Samples) -> Mask:
    """Short sounds far above the floor. In mid-call, Silero can give a lone word a chance of only 0.05."""
    words = np.zeros(len(own), bool)
    for span in runs(own > floor * ratio(20) + 10 * _SILENT):
        inside = slice(*span)
        if span.length < frames(600) and POSSIBLE <= chance[inside].max() < LIKELY:
            words[inside] = own[inside] > own[inside].max() * ratio(-20)
    return words


def _stands_out(level: float, background_power: Powers, background_chance: Samples) -> bool:
    """Where the background is itself voices, only its level tells a speaker from the crowd."""
    low, high = quantiles(background_power, 0.25, 0.75)
    is_crowd = quantiles(background_chance, 0.5)[0] >= LUKEWARM
    return bool(level > high * (ratio(16) if is_crowd else _margin(high, low, steepness=6, most_db=11)))


def _noise_beside(powers: Powers, is_background: Mask, first: int, usual: Powers) -> Powers:
    """The noise just beside a phrase. It is above the usual when a room is heard only during turns."""
    stretch = slice(first, first + _BESIDE)
    if first < 0 or is_background[stretch].sum() < _BESIDE:
        return usual
    noise: Powers = np.maximum(usual, quantiles(powers[stretch], 0.45)[0])
    return noise
