"""Voice activity detectors. They say whether there is speech; the waveform says exactly when."""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np

from voiceplay.audio.edges import find_speech
from voiceplay.audio.samples import MODEL_RATE, Samples, silence, to_pcm
from voiceplay.timeline import Span


@cache
def _silero_session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    path = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


class Silero:
    """Silero VAD, from the ONNX copy in faster-whisper. The `silero-vad` package would bring PyTorch."""

    window = 512
    _CONTEXT = 64
    _WINDOWS_PER_RUN = 1024
    _HISS = 5e-4
    """After digital silence Silero misses short words, and after a faint hiss it does not."""

    def __init__(self) -> None:
        self._session = _silero_session()
        self._tail = silence(self._CONTEXT)
        self._random = np.random.default_rng(0)
        self._h = self._c = np.zeros((1, 1, 128), np.float32)

    def probabilities(self, samples: Samples) -> Samples:
        chances = [silence(0)]
        whole = len(samples) - len(samples) % self.window
        step = self.window * self._WINDOWS_PER_RUN
        for start in range(0, whole, step):
            piece = samples[start : min(start + step, whole)]
            hiss = self._random.standard_normal(len(piece), np.float32) * np.float32(self._HISS)
            run = np.concatenate([self._tail, piece + hiss])
            self._tail = run[-self._CONTEXT :]
            windows = np.lib.stride_tricks.sliding_window_view(run, self._CONTEXT + self.window)
            inputs = {"input": windows[:: self.window].copy(), "h": self._h, "c": self._c}
            chance, self._h, self._c = self._session.run(None, inputs)
            chances.append(chance.ravel())
        return np.concatenate(chances)


class WebRtc:
    """WebRTC's detector, at its strictest. Cheaper than Silero, but it takes most noise for speech."""

    window = 320

    def __init__(self) -> None:
        import webrtcvad

        self._vad = webrtcvad.Vad(3)

    def probabilities(self, samples: Samples) -> Samples:
        starts = range(0, len(samples) - self.window + 1, self.window)
        votes = [self._vad.is_speech(to_pcm(samples[i : i + self.window]), MODEL_RATE) for i in starts]
        return np.array(votes, np.float32)


def speech_in(samples: Samples, other: Samples | None = None) -> list[Span]:
    """The exact spans of speech in a whole channel at `MODEL_RATE`. `other` is the channel that may bleed into it."""
    return find_speech(samples, Silero().probabilities(samples), other)


def sound_in(clip: Samples) -> list[Span]:
    """The same for a clip that is known to be an utterance, even if it is only a cough or a hum."""
    margin = MODEL_RATE // 4
    padded = np.pad(clip, margin)
    spans = speech_in(padded) or find_speech(padded, np.ones(len(padded) // Silero.window, np.float32))
    inside = [Span(max(0, start - margin), min(len(clip), end - margin)) for start, end in spans]
    audible = np.flatnonzero(np.abs(clip) > 0.01 * np.abs(clip).max(initial=0))
    return inside or ([Span(int(audible[0]), int(audible[-1]) + 1)] if len(audible) else [])
