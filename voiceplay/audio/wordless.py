"""Sounds that a caller makes without words: a cough, and the keys of a telephone."""

import numpy as np

from voiceplay.audio.noise import rms
from voiceplay.audio.samples import Samples, silence

KEY_S = 0.1
"""How long a key is held, and how long the gap before the next is."""
_KEYPAD = "123A456B789C*0#D"
_ROW_HZ, _COLUMN_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_RAMP_S = 0.002
_RESONANCES = ((450, 250, 1.0), (1500, 400, 0.6), (2600, 600, 0.35))
"""Centre and half-width in Hz, and gain."""


def key_tones(keys: str, rate: int, level: float) -> Samples:
    """DTMF, at the frequencies of ITU-T Q.23."""
    time = np.arange(round(KEY_S * rate)) / rate
    ramp = np.minimum(np.minimum(time, time[::-1]) / _RAMP_S, 1)
    pieces = []
    for key in keys:
        row, column = divmod(_KEYPAD.index(key), len(_COLUMN_HZ))
        pair = np.sin(2 * np.pi * _ROW_HZ[row] * time) + np.sin(2 * np.pi * _COLUMN_HZ[column] * time)
        pieces += [pair * ramp * min(level, 0.49), silence(len(time))]
    return np.concatenate(pieces[:-1]).astype(np.float32)


def cough(rate: int, level: float, seed: int) -> Samples:
    """Two bursts, the second weaker."""
    random = np.random.default_rng(abs(seed))
    gap = silence(round(random.uniform(0.04, 0.09) * rate))
    sound = np.concatenate([_burst(rate, random), gap, 0.7 * _burst(rate, random)]).astype(np.float32)
    return sound * np.float32(min(level / rms(sound), 1 / np.abs(sound).max()))


def _burst(rate: int, random: np.random.Generator) -> Samples:
    """An explosion of air that dies away, and a short voiced end as the glottis closes."""
    time = np.arange(round(random.uniform(0.22, 0.3) * rate)) / rate
    air = random.standard_normal(len(time)) * np.exp(-time / 0.07)
    periods = np.cumsum(random.uniform(170, 240) * (1 - time)) / rate
    voice = (periods % 1 - 0.5) * np.exp(-(((time - 0.7 * time[-1]) / 0.035) ** 2))
    hz = np.fft.rfftfreq(len(time), 1 / rate)
    tract = sum(gain / (1 + ((hz - centre) / width) ** 2) for centre, width, gain in _RESONANCES)
    shaped = np.fft.irfft(np.fft.rfft(air + 0.6 * voice) * tract * np.minimum(hz / 150, 1), len(time))
    burst: Samples = (shaped * np.minimum(np.minimum(time / 0.004, time[::-1] / 0.03), 1)).astype(np.float32)
    return burst
