"""Signal proxies for how lively and how human a voice sounds. benchmarks/voice.py shows what they can rank."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from voiceplay.audio.pitch import HOP, RATE, Track, pitch_st, telephone_band
from voiceplay.audio.samples import Samples
from voiceplay.scoring.voice.reading import UnmeasuredError
from voiceplay.scoring.voice.timbre import Timbre, timbre

_LEAST_VOICED_S = 1.5
_HALFWAY_ST = 4
# Log odds from `Timbre`'s figures and a constant, as `python -m benchmarks.voice fit` prints them.
_NOT_A_ROBOT = (-0.48, 10.18, 29.23, 38.29, 115.21)
_A_PERSON = (0.65, -8.35, -4.44, 7.60, -39.95)


def expressiveness(clips: Sequence[Samples]) -> tuple[float, str]:
    """How far the pitch moves within each utterance, so that a second voice on the line adds nothing."""
    voiced = [pitch[~np.isnan(pitch)] for pitch in _pitched(clips)[1]]
    low, high = np.percentile(np.concatenate([pitch - np.median(pitch) for pitch in voiced if len(pitch)]), [10, 90])
    return 1 - 0.5 ** ((high - low) / _HALFWAY_ST), f"the pitch moves over {high - low:.1f} semitones"


def humanness(clips: Sequence[Samples]) -> tuple[float, str]:
    """Near 0 for a formant synthesizer, 0.5 for a neural voice, and 1 for a recorded person."""
    figures = [*timbre_of(clips), 1]
    not_a_robot, person = expit(np.array([_NOT_A_ROBOT, _A_PERSON]) @ figures)
    nearest = (
        "a formant synthesizer" if not_a_robot < 0.5 else "a neural voice" if person < 0.5 else "a recorded person"
    )
    return float(not_a_robot * (1 + person) / 2), f"its timbre is nearest to that of {nearest}"


def timbre_of(clips: Sequence[Samples]) -> Timbre:
    return timbre(*_pitched(clips))


def _pitched(clips: Sequence[Samples]) -> tuple[list[Samples], list[Track]]:
    narrow = [telephone_band(clip) for clip in clips]
    pitches = [pitch_st(clip) for clip in narrow]
    if sum(np.isfinite(pitch).sum() for pitch in pitches) * HOP / RATE < _LEAST_VOICED_S:
        raise UnmeasuredError(f"the agent's speech holds under {_LEAST_VOICED_S} s of voiced sound")
    return narrow, pitches
