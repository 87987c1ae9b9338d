"""Four figures for the grain of a voice, from its louder voiced frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft

from voiceplay.audio.pitch import RATE, Track, frames_of
from voiceplay.audio.samples import Samples

Frames = NDArray[np.float64]

_LENGTH, _ORDER, _TRANSFORM = 400, 11, 1024
_UPSAMPLED = 4
_WINDOW = np.hanning(_LENGTH)


class Timbre(NamedTuple):
    harmonicity_db: float
    """How closely each cycle repeats the last."""
    pulse: float
    """The log of the excitation's kurtosis for each sample of the cycle: how sharp the glottal pulses are."""
    damping: float
    """The log of the width of the second sharpest resonance. A formant synthesizer's rings on."""
    damping_spread: float


def timbre(narrow: list[Samples], pitches: list[Track]) -> Timbre:
    """Some of the clips must have voiced frames."""
    measured = [_by_frame(*pair) for pair in zip(narrow, pitches, strict=True) if not np.isnan(pair[1]).all()]
    harmonicity, pulse, damping = np.concatenate(measured, axis=1)
    return Timbre(float(np.median(harmonicity)), float(np.median(pulse)), float(np.median(damping)), damping.std())


def _by_frame(narrow: Samples, pitch: Track) -> Frames:
    voiced = np.flatnonzero(~np.isnan(pitch))[::2]
    frames = frames_of(narrow, _LENGTH)[voiced].astype(np.float64)
    power = np.square(frames * _WINDOW).sum(axis=1)
    loud = power >= np.percentile(power, 40)
    frames, period = frames[loud], RATE / 100 / 2 ** (pitch[voiced[loud]] / 12)
    likeness = _autocorrelation(frames * _WINDOW)
    near = np.round(period * _UPSAMPLED).astype(int)[:, None] + np.arange(-6, 7)
    repeated = (np.take_along_axis(likeness, near, axis=1) / _autocorrelation(_WINDOW[None])[0, near]).max(axis=1)

    # Linear prediction parts the vocal tract's resonances from what excites them.
    lags, taps = likeness[:, ::_UPSAMPLED], np.arange(_ORDER)
    matrices = lags[:, abs(taps[:, None] - taps)] + np.eye(_ORDER) / 1000
    predictor = np.linalg.solve(matrices, lags[:, taps + 1, None])[..., 0]
    excitation = frames[:, _ORDER:] - sum(predictor[:, [n]] * frames[:, _ORDER - 1 - n : -1 - n] for n in range(_ORDER))
    kurtosis = (excitation**4).mean(axis=1) / np.square(excitation).mean(axis=1) ** 2
    companions = np.tile(np.eye(_ORDER, k=-1), (len(frames), 1, 1))
    companions[:, 0] = predictor
    radius = np.sort(abs(np.linalg.eigvals(companions)))[:, -3]  # poles come in pairs
    return np.array(
        [-10 * np.log10(np.maximum(1 - repeated, 1e-3)), np.log(kurtosis / period), np.log(-np.log(radius))]
    )


def _autocorrelation(frames: Frames) -> Frames:
    products = irfft(np.square(abs(rfft(frames, _TRANSFORM))), _TRANSFORM * _UPSAMPLED)
    return np.asarray(products / products[:, :1])
