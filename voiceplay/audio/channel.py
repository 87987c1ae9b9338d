"""What a telephone line does to audio, one frame at a time and with no look-ahead."""

import numpy as np
from scipy.signal import butter, sosfilt

from voiceplay.audio.samples import Samples, silence

_BIAS, _CLIP = 0x84, 32635


def through_mulaw(samples: Samples) -> Samples:
    """Each sample as G.711 mu-law would deliver it: 8 segments of 16 steps on each side of zero."""
    biased = np.minimum(np.abs(samples) * 32768, _CLIP) + _BIAS
    step = 2 ** (np.floor(np.log2(biased)) - 4)
    magnitude = (np.floor(biased / step) + 0.5) * step - _BIAS
    return np.asarray(np.copysign(magnitude, samples) / 32768, np.float32)


class TelephoneCodec:
    """The 300 to 3,400 Hz band, in mu-law."""

    def __init__(self, rate: int) -> None:
        self._sections = np.vstack(
            [butter(2, 300, "highpass", fs=rate, output="sos"), butter(8, 3400, fs=rate, output="sos")]
        )
        self._state = np.zeros((len(self._sections), 2))

    def __call__(self, frame: Samples) -> Samples:
        banded, self._state = sosfilt(self._sections, frame, zi=self._state)
        return through_mulaw(banded.astype(np.float32))


class PacketLoss:
    """Drops 20 ms packets at random, with no concealment."""

    def __init__(self, rate: int, loss_pct: float, seed: int) -> None:
        self._packet, self._chance = rate // 50, loss_pct / 100
        self._random = np.random.default_rng(seed)
        self._position, self._lost = 0, False

    def __call__(self, frame: Samples) -> Samples:
        if self._position % self._packet == 0:
            self._lost = self._random.random() < self._chance
        self._position += len(frame)
        return silence(len(frame)) if self._lost else frame


class Echo:
    """The agent's own voice, coming back from a speakerphone."""

    def __init__(self, delay: int, gain_db: float) -> None:
        self._waiting, self._gain = silence(delay), np.float32(10 ** (gain_db / 20))
        self._owed = 0

    def next(self, heard: Samples, length: int) -> Samples:
        self._waiting = np.concatenate([self._waiting, heard * self._gain])
        skipped = min(self._owed, len(self._waiting))  # audio that came too late to be echoed in its place
        echo, self._waiting = self._waiting[skipped : skipped + length], self._waiting[skipped + length :]
        self._owed += length - len(echo) - skipped
        return np.pad(echo, (0, length - len(echo)))
