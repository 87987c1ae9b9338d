"""Voices whose rank is known, for benchmarks/voice.py. People come from VOICEPLAY_CORPUS."""

import json
import re
import subprocess
import tempfile
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import fftconvolve

from benchmarks.speech import active_rms, corpus_folder, human_clips, read_mono
from voiceplay.audio.channel import TelephoneCodec
from voiceplay.audio.files import read_channels
from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.cache import cached
from voiceplay.models.piper import Piper, fetch_voice

JOHN, LJSPEECH, CORI = "en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high"
PIPER = {True: (JOHN, LJSPEECH), False: (JOHN, LJSPEECH, CORI)}
ESPEAK = {True: ("en-us", "en-gb+f3", "en-gb-x-rp+m3"), False: ("en-us+f2", "en-gb-scotland", "en-us+m1")}
"""By whether they are for tuning. Only three Piper voices were at hand, so two of them serve in both halves."""
LINES = ("clean", "mu-law", "noise", "room")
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


def manifest(folder: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (corpus_folder() / folder / "manifest.jsonl").read_text().splitlines()]


@cache
def people(tuning: bool) -> list[Speaker]:
    """Each side of each bank call, then those who read aloud. No person is in both halves."""
    names = {(Path(e["file"]).stem.partition("_")[0], e.get("role")): e["speaker"] for e in manifest("speech")}
    on_calls, readers = defaultdict(list), defaultdict(list)
    for entry in (entry for entry in manifest("conversations") if entry["set"] == "harper_valley"):
        channels = read_channels(corpus_folder() / "conversations" / entry["file"], MODEL_RATE)
        for side, channel in zip(entry["channels"], channels, strict=True):
            parts = [s for s in entry["segments"] if s["speaker"] == side and re.fullmatch(r"[^[<~]+", s["text"])]
            parts = parts[: np.searchsorted(np.cumsum([s["end"] - s["start"] for s in parts]), _LONGEST_S)]
            phrases = [channel[round(s["start"] * MODEL_RATE) : round(s["end"] * MODEL_RATE)] for s in parts]
            if name := names.get((Path(entry["file"]).stem, side)):
                on_calls[name].append(Speaker("people on calls", phrases, [s["text"] for s in parts]))
    for clip in human_clips(None):
        if clip.source == "speechocean762":
            readers[clip.speaker].append(clip)
    half = slice(0 if tuning else 1, None, 2)
    return [side for name in sorted(on_calls)[half] for side in on_calls[name]] + [
        Speaker("people reading", [clip.samples for clip in readers[name]], [clip.text for clip in readers[name]])
        for name in sorted(readers)[half]
    ]


@cache
def machines(tuning: bool) -> tuple[list[Speaker], list[Speaker]]:
    """Piper and espeak-ng, saying the same words as `people`, phrase by phrase."""
    neural, formant = [], []
    for n, speaker in enumerate(people(tuning)):
        texts = [f"{text.capitalize()}." for text in speaker.texts]
        voice, robot = (voices[tuning][n % len(voices[tuning])] for voices in (PIPER, ESPEAK))
        neural.append(Speaker(voice, [piper(voice, text) for text in texts], texts))
        formant.append(Speaker("espeak-ng", [espeak(robot, text) for text in texts], texts))
    return neural, formant


def on_line(speaker: Speaker, line: str) -> list[Samples]:
    """`noise` is white at 25 dB SNR. `room` rings for 0.3 s, 10 dB below the direct sound."""
    random, changed = np.random.default_rng(0), []
    for phrase in speaker.phrases:
        clip = phrase * (0.07 / active_rms(phrase))
        if line == "mu-law":
            clip = TelephoneCodec(MODEL_RATE)(clip)
        elif line == "noise":
            clip = clip + random.normal(0, 0.07 * 10 ** (-25 / 20), len(clip))
        elif line == "room":
            tail = random.normal(size=4000) * 10 ** (-3 * np.arange(4000) / (0.3 * MODEL_RATE))
            clip = fftconvolve(clip, np.r_[1, tail * 10 ** (-10 / 20) / np.linalg.norm(tail)])[: len(clip)]
        changed.append(clip.astype(np.float32))
    return changed


def with_melody(phrase: Samples, share: float) -> Samples:
    """With this share of its pitch movement, by Praat's own pitch tracker and resynthesis."""
    from parselmouth import Sound
    from parselmouth.praat import call

    sound = Sound(phrase.astype(np.float64), MODEL_RATE)
    pitch = sound.to_pitch(0.01, 60, 500).selected_array["frequency"]
    if not pitch.any():
        return phrase
    middle, manipulation = np.median(pitch[pitch > 0]), call(sound, "To Manipulation", 0.01, 60, 500)
    tier = call(manipulation, "Extract pitch tier")
    call(tier, "Formula", f"{middle} * (self / {middle}) ^ {share}")
    call([tier, manipulation], "Replace pitch tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)
