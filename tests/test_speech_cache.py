"""Synthesized speech is made once."""

import os

import numpy as np
import pytest

from voiceplay.models import speech_cache
from voiceplay.models.speech_cache import CachedVoice, prune


class CountingVoice:
    takes = 0

    async def speak(self, text, rate):
        self.takes += 1
        return np.full(100, self.takes, np.float32)


@pytest.fixture
def voice(monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEPLAY_CACHE", str(tmp_path))
    return CountingVoice()


async def test_only_a_new_voice_text_or_rate_is_a_new_take(voice):
    lines = [("a", "Hi", 8000), ("b", "Hi", 8000), ("a", "Bye", 8000), ("a", "Hi", 16000), ("a", "Hi", 8000)]
    takes = [(await CachedVoice(voice, name).speak(text, rate))[0] for name, text, rate in lines]
    assert takes == [1, 2, 3, 4, 1]


@pytest.mark.parametrize("kept", [0, 3, 40, 200])
async def test_a_damaged_clip_is_made_again(voice, tmp_path, kept):
    cached = CachedVoice(voice, "a")
    await cached.speak("Hi", 8000)
    (file,) = (tmp_path / "speech").iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert [(await cached.speak("Hi", 8000))[0] for _ in range(2)] == [2, 2]


async def test_a_full_disk_does_not_silence_the_caller(voice, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(speech_cache.np, "save", full)
    assert len(await CachedVoice(voice, "a").speak("Hi", 8000)) == 100


def test_pruning_keeps_the_newest_and_clears_half_written_clips(tmp_path):
    for age, name in enumerate(["new.npy", "middle.npy", "old.npy", "crashed.0a1b"]):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (100 - age, 100 - age))
    prune(tmp_path, 25)
    assert {file.name for file in tmp_path.iterdir()} == {"new.npy", "middle.npy"}
