"""Signal proxies for how lively and how human a voice sounds. benchmarks/voice.py shows what they can rank."""

from collections.abc import Sequence

import numpy as np

from voiceplay.audio.pitch import HOP, RATE, Track, pitch_st, telephone_band
from voiceplay.audio.samples import Samples
from voiceplay.scoring.voice.reading import UnmeasuredError

_LEAST_VOICED_S = 1.5
_LIVELY_ST = 8


def expressiveness(clips: Sequence[Samples]) -> tuple[float, str]:
    """How far the pitch moves within each utterance, so that a second voice on the line adds nothing."""
    moves = np.concatenate(
        [pitch - np.median(pitch) for pitch in _voiced([pitch_st(telephone_band(c)) for c in clips])]
    )
    low, high = np.percentile(moves, [10, 90])
    return min((high - low) / _LIVELY_ST, 1), f"the pitch moves over {high - low:.1f} semitones"


def humanness(clips: Sequence[Samples]) -> tuple[float, str]:
    raise UnmeasuredError("the proxy for humanness is not fitted yet")


def _voiced(pitches: Sequence[Track]) -> list[Track]:
    voiced = [kept for pitch in pitches if len(kept := pitch[~np.isnan(pitch)])]
    if sum(map(len, voiced)) * HOP / RATE < _LEAST_VOICED_S:
        raise UnmeasuredError(f"the agent's speech holds under {_LEAST_VOICED_S} s of voiced sound")
    return voiced
