"""Whether the keyless voice evaluators rank known cases rightly. Run `python -m benchmarks.voice [PART...]`.

People come from VOICEPLAY_CORPUS. Every other case is true by construction.
"""

import json
import subprocess
import tempfile
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.speech import corpus_folder, human_clips, read_mono
from voiceplay.audio.files import read_channels
from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.cache import cached
from voiceplay.models.piper import Piper, fetch_voice

PIPER = ("en_US-john-medium", "en_US-ljspeech-medium")
UNSEEN_PIPER = "en_GB-cori-high"
ESPEAK = ("en-us", "en-gb+f3", "en-gb-x-rp+m3", "en-us+f2", "en-gb-scotland", "en-us+m1")
_LONGEST_S = 14


@dataclass(frozen=True)
class Speaker:
    source: str
    phrases: list[Samples]
    texts: list[str]


@cache
def _piper(voice: str) -> Piper:
    return Piper(fetch_voice(voice))


def piper(voice: str, text: str, pace: float = 1) -> Samples:
    """Piper takes no seed, so each take is cached to keep runs alike."""

    def build(folder: Path, _downloads: Path) -> None:
        np.save(folder / "take.npy", _piper(voice).speak(text, MODEL_RATE, pace))

    return np.load(cached(f"benchmarks/takes/{voice}-{zlib.crc32(f'{text}{pace}'.encode()):08x}", build) / "take.npy")


def espeak(voice: str, text: str, *options: str) -> Samples:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["espeak-ng", "-v", voice, "-w", Path(folder, "take.wav"), *options, text], check=True)
        return read_mono(Path(folder, "take.wav"))


def conversations(name: str) -> list[tuple[dict, list[Samples]]]:
    folder = corpus_folder() / "conversations"
    entries = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    return [(entry, read_channels(folder / entry["file"], MODEL_RATE)) for entry in entries if entry["set"] == name]


def people() -> list[Speaker]:
    """Each side of each bank call, then those who read aloud."""
    found = []
    for entry, channels in conversations("harper_valley"):
        for side, channel in zip(entry["channels"], channels, strict=True):
            parts = [s for s in entry["segments"] if s["speaker"] == side and not set(s["text"]) & set("[<~")]
            parts = parts[: np.searchsorted(np.cumsum([s["end"] - s["start"] for s in parts]), _LONGEST_S)]
            phrases = [channel[round(s["start"] * MODEL_RATE) : round(s["end"] * MODEL_RATE)] for s in parts]
            found.append(Speaker("people on calls", phrases, [s["text"] for s in parts]))
    readers = defaultdict(list)
    for clip in human_clips(None):
        if clip.source == "speechocean762":
            readers[clip.speaker].append(clip)
    found += [Speaker("people reading", [c.samples for c in own], [c.text for c in own]) for own in readers.values()]
    return found


def machines(speakers: list[Speaker]) -> list[Speaker]:
    """The same words as the people, phrase by phrase. The last Piper voice falls only in the reported half."""
    found = []
    for n, speaker in enumerate(speakers):
        texts = [f"{text.capitalize()}." for text in speaker.texts]
        voice = UNSEEN_PIPER if n % 8 == 7 else PIPER[(n + n // 2) % 2]
        found.append(Speaker(voice, [piper(voice, text) for text in texts], texts))
        found.append(Speaker("espeak-ng", [espeak(ESPEAK[n % len(ESPEAK)], text) for text in texts], texts))
    return found
