"""What kind of sound a short stretch of 16 kHz audio is."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, prev_fast_len, rfft

from voiceplay.audio.samples import MODEL_RATE, Samples

_SHORTEST_TONE = MODEL_RATE // 20
_HIGHEST_PITCH_HZ = 330
_PITCH_LAGS = slice(MODEL_RATE // _HIGHEST_PITCH_HZ, MODEL_RATE // 65)
_PITCH_WINDOW = 768
_PADDED_WINDOW = 1024
"""Longer than a window and the longest lag together, so that no product wraps round."""


def spread_ms(samples: Samples) -> float:
    """The time in which the middle nine tenths of the energy arrives."""
    energy = np.cumsum(np.square(samples - samples.mean(), dtype=np.float64))
    first, last = np.searchsorted(energy, energy[-1] * np.array([0.05, 0.95]))
    return float(last - first) * 1000 / MODEL_RATE


def is_tone(samples: Samples) -> bool:
    """Whether it is a beep, a key tone or ringing: up to three fixed frequencies, above a voice's pitch."""
    if len(samples) < _SHORTEST_TONE:
        return False
    samples = samples[: prev_fast_len(len(samples), real=True)]
    spectrum = np.square(np.abs(rfft(samples - samples.mean())))
    whole = spectrum.sum()
    spectrum[: _HIGHEST_PITCH_HZ * len(samples) // MODEL_RATE] = 0
    width = max(2, 5 * len(samples) // MODEL_RATE)
    tonal = 0.0
    for _ in range(3):
        peak = int(spectrum.argmax())
        line = spectrum[max(peak - width, 0) : peak + width + 1]
        tonal += line.sum()
        line[:] = 0
    if tonal <= 0.9 * whole:
        return False
    # A high vowel can be nine tenths tonal, but its level moves.
    levels = [part.var() for part in np.array_split(samples, 6)[1:-1]]
    return bool(min(levels) > 0.8 * max(levels) or tonal > 0.97 * whole)


def has_pitch(samples: Samples) -> bool:
    """Whether most of it repeats at the pitch of an adult's voice. Barks and cries are higher."""
    if len(samples) < _PITCH_WINDOW:
        return False
    windows = sliding_window_view(samples - samples.mean(), _PITCH_WINDOW)[:: MODEL_RATE // 100]
    products = irfft(np.square(np.abs(rfft(windows, _PADDED_WINDOW))))
    by_lag = products[:, : _PITCH_LAGS.stop] / (_PITCH_WINDOW - np.arange(_PITCH_LAGS.stop))
    power, as_voice = by_lag[:, 0], by_lag[:, _PITCH_LAGS].max(axis=1)
    as_higher = by_lag[:, _PITCH_LAGS.start // 4 : _PITCH_LAGS.start].max(axis=1)
    pitched = (as_voice > 0.4 * power) & (as_voice > 1.05 * as_higher)
    return bool(power[pitched].sum() > power.sum() / 2)
