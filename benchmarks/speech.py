"""Test speech for the benchmarks: 16 kHz clips, cut so that the first and last samples are speech."""

import json
import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import median_filter

from voiceplay.audio.samples import MODEL_RATE, Samples, resample
from voiceplay.cache import cached
from voiceplay.models.piper import Piper, fetch_voice

VOICES = ("en_US-john-medium", "en_US-ljspeech-medium")
ESPEAK_VOICES = ("en-us", "en-gb+f3")
SENTENCES = (
    "Hello, I would like to check my balance.",
    "Sure, I can help with that.",
    "Yes.",
    "Thanks for calling. How can I help?",
    "Please send it to my home address.",
    "Okay.",
    "Five six seven, three eight six.",
    "Could you repeat the last part?",
    "That will be forty dollars and ten cents.",
    "No, that is all.",
    "My order has not arrived yet.",
    "One moment while I look that up.",
    "Is there anything else you need?",
    "Tuesday at half past twelve works.",
    "Right, the card ending in nine.",
    "Goodbye, and have a good week.",
    "What time do you close?",
    "Shall I book a table for both?",
    "Just cancel the whole booking.",
    "Very well, it is done.",
)


@dataclass(frozen=True)
class Clip:
    samples: Samples
    speaker: str
    text: str
    source: str


def corpus_folder() -> Path | None:
    folder = os.environ.get("VOICEPLAY_CORPUS")
    return Path(folder) if folder else None


def read_mono(path: Path) -> Samples:
    samples, rate = soundfile.read(path, dtype="float32")
    return resample(samples, rate, MODEL_RATE)


def _frame_powers(samples: Samples, frame: int) -> Samples:
    powers: Samples = np.square(samples[: len(samples) // frame * frame]).reshape(-1, frame).mean(axis=1)
    return powers


def active_rms(samples: Samples) -> float:
    """The level of the 20 ms frames within 30 dB of the loudest, so that pauses do not count."""
    powers = _frame_powers(samples, 320)
    return float(np.sqrt(powers[powers >= powers.max() / 1000].mean()))


def trim_samples(samples: Samples, below_peak_db: float) -> Samples:
    """Cut at the first and last sample within `below_peak_db` of the largest."""
    kept = np.flatnonzero(np.abs(samples) >= np.abs(samples).max() * 10 ** (-below_peak_db / 20))
    return samples[kept[0] : kept[-1] + 1]


def trim_frames(samples: Samples, frame_ms: int, below_loudest_db: float) -> Samples:
    """Cut at the first and last frame within `below_loudest_db` of the loudest."""
    frame = frame_ms * MODEL_RATE // 1000
    powers = _frame_powers(samples, frame)
    kept = np.flatnonzero(powers >= powers.max() * 10 ** (-below_loudest_db / 10))
    return samples[kept[0] * frame : (kept[-1] + 1) * frame]


def fade(samples: Samples, fade_ms: int) -> Samples:
    steps = np.minimum(np.arange(1, len(samples) + 1), np.arange(len(samples), 0, -1))
    return samples * np.minimum(steps / (fade_ms * MODEL_RATE / 1000), 1).astype(np.float32)


TRIMS: dict[str, Callable[[Samples], Samples]] = {
    "cut": lambda samples: trim_frames(samples, 10, 15),
    "sample-30": lambda samples: trim_samples(samples, 30),
    "frame-30": lambda samples: trim_frames(samples, 10, 30),
    "faded-35": lambda samples: fade(trim_frames(samples, 5, 35), 3),
    "frame-40": lambda samples: trim_frames(samples, 10, 40),
}
"""Speech has no one true edge, so the benchmarks use several usual definitions. The numbers are decibels."""
DEFAULT_TRIM = "frame-30"


def _trimmed(clips: list[Clip], trim: str | None) -> list[Clip]:
    return [replace(clip, samples=TRIMS[trim](clip.samples)) for clip in clips] if trim else clips


def has_true_edges(clip: Clip) -> bool:
    """Whether the clip starts and ends within 250 ms of a syllable: 50 ms within 20 dB of the loudest.

    Otherwise its trim stopped at a lip smack, a breath or room noise, and says nothing about the speech.
    """
    sustained = median_filter(_frame_powers(clip.samples, 160), 9, mode="constant")
    syllables = np.flatnonzero(sustained >= sustained.max() / 100)
    return bool(max(syllables[0], len(sustained) - 1 - syllables[-1]) <= 25)


def human_clips(trim: str | None = DEFAULT_TRIM) -> list[Clip]:
    """The corpus's utterances, or none when VOICEPLAY_CORPUS is unset."""
    corpus = corpus_folder()
    if corpus is None:
        return []
    clips = []
    for line in (corpus / "speech/manifest.jsonl").read_text().splitlines():
        entry = json.loads(line)
        path = corpus / "speech" / entry["file"]
        samples = read_mono(path)
        clips.append(Clip(samples - samples.mean(), str(entry["speaker"]), entry["text"], path.parent.name))
    return _trimmed(clips, trim)


def tts_clips(trim: str | None = DEFAULT_TRIM) -> list[Clip]:
    """Each sentence in each Piper voice. Piper takes no seed, so the takes are cached to keep runs alike."""
    clips = []
    for voice in VOICES:

        def build(folder: Path, _downloads: Path, voice: str = voice) -> None:
            piper = Piper(fetch_voice(voice))
            takes = [piper.speak(text, MODEL_RATE) for text in SENTENCES]
            for number, take in enumerate(takes):
                np.save(folder / f"{number}.npy", take)

        folder = cached(f"benchmarks/{voice}-{zlib.crc32(repr(SENTENCES).encode()):08x}", build)
        clips += [Clip(np.load(folder / f"{n}.npy"), voice, text, "piper") for n, text in enumerate(SENTENCES)]
    return _trimmed(clips, trim)


def espeak_clips(trim: str | None = DEFAULT_TRIM) -> list[Clip]:
    """Each sentence in each espeak-ng voice, or none when espeak-ng is not on the PATH."""
    program = shutil.which("espeak-ng")
    if program is None:
        return []
    clips = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "take.wav")
        for voice in ESPEAK_VOICES:
            for text in SENTENCES:
                subprocess.run([program, "-v", voice, "-w", path, text], check=True)
                clips.append(Clip(read_mono(path), voice, text, "espeak-ng"))
    return _trimmed(clips, trim)
