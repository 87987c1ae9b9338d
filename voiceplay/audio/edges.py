"""Sample-exact speech edges. A voice detector says whether there is speech; the waveform says when."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from voiceplay.audio.samples import Samples
from voiceplay.timeline import Span, union

_WINDOW = 512


def find_speech(samples: Samples, chances: Samples, other: Samples | None = None) -> list[Span]:
    """Sorted, disjoint spans of speech in one 16 kHz channel."""
    voiced = chances > 0.5
    if not voiced.any():
        return []
    power = uniform_filter1d(np.square(samples - samples.mean()), 80)
    windows = power[: len(chances) * _WINDOW].reshape(-1, _WINDOW).mean(axis=1)
    loud = power > max(windows[voiced].mean() * 1e-3, np.percentile(windows, 10) * 4)
    if other is not None:
        loud &= power > uniform_filter1d(np.square(other), 1600) * 0.02
    changes = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    spans = union((Span(int(start), int(end)) for start, end in changes), bridge=2400)
    return [s for s in spans if s.length > 800 and voiced[s.start // _WINDOW : s.end // _WINDOW + 1].any()]
