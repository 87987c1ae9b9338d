"""A voice made of the user's own recordings."""

import asyncio
from pathlib import Path

import numpy as np

from voiceplay.audio.files import read_mono
from voiceplay.audio.samples import Samples
from voiceplay.spec.recordings import Recordings


class RecordedVoice:
    def __init__(self, folder: Path) -> None:
        self._recordings = Recordings(folder)

    async def speak(self, text: str, rate: int) -> Samples:
        return np.concatenate(
            [await asyncio.to_thread(read_mono, file, rate) for file in self._recordings.saying(text)]
        )
