"""Keeps synthesized speech, so that a line costs nothing the second time and sounds the same in every run."""

import asyncio
import hashlib
import io
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np

from voiceplay.audio.samples import Samples
from voiceplay.cache import cache_dir
from voiceplay.models.protocols import Voice

MAX_BYTES = 500_000_000


class CachedVoice:
    def __init__(self, voice: Voice, identity: str) -> None:
        """`identity` holds every setting that changes how the voice sounds."""
        self._voice, self._identity = voice, identity
        self._folder = cache_dir() / "speech"
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        prune(self._folder, MAX_BYTES)

    async def speak(self, text: str, rate: int) -> Samples:
        file = self._folder / f"{hashlib.sha256(repr((self._identity, text, rate)).encode()).hexdigest()}.npy"
        try:
            return await asyncio.to_thread(_load, file)
        except (OSError, ValueError, EOFError):
            speech = await self._voice.speak(text, rate)
            with suppress(OSError):  # a full disk must not end the call
                await asyncio.to_thread(_save, file, speech)
            return speech


def prune(folder: Path, max_bytes: int) -> None:
    """Delete the clips that were used longest ago, until the rest fit."""
    clips = []
    for file in folder.iterdir():
        with suppress(FileNotFoundError):  # another voiceplay may be pruning too
            status = file.stat()
            clips.append((status.st_mtime, status.st_size, file))
    for _, size, file in sorted(clips, reverse=True):
        if (max_bytes := max_bytes - size) < 0:
            file.unlink(missing_ok=True)


def _load(file: Path) -> Samples:
    speech: Samples = np.load(io.BytesIO(file.read_bytes()))
    file.touch()
    return speech


def _save(file: Path, speech: Samples) -> None:
    partial = file.with_suffix(f".{secrets.token_hex(4)}")
    with partial.open("wb") as stream:
        np.save(stream, speech)
    partial.replace(file)
