"""What a persona's settings do to the audio: `python -m benchmarks.personas styles|accents|mandarin`.

`mandarin` reads speechocean762 from VOICEPLAY_CORPUS.
"""

import asyncio
import json
import os
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import welch
from scipy.stats import spearmanr

from voiceplay.analysis.words import word_errors
from voiceplay.audio.files import read_mono
from voiceplay.audio.pitch import pitch_st, telephone_band
from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.caller.speech import Mouth
from voiceplay.models.loading import ModelPool
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.spec.accents import EMOTIONS, SIMULATED
from voiceplay.spec.persona import Persona
from voiceplay.spec.pipeline import Pipeline

STRENGTHS = (0.35, 0.7, 1.0)
SENTENCES = (
    "I think the wrong thing was delivered to my house last week.",
    "Could you please check whether the payment has gone through?",
    "My husband booked a table for Thursday, but we need to move it.",
    "The screen stopped working and the battery gets very hot.",
    "I would like to speak with a manager about this charge.",
    "Is there a cheaper plan that still includes calls to other countries?",
    "We have been waiting for the driver since early this morning.",
    "Please send the new card to my work address instead.",
    "Nobody told me that the warranty does not cover water damage.",
    "How long will it take before the money is back in my account?",
)


@cache
def _whisper() -> Whisper:
    return Whisper(fetch_whisper("openai/whisper-base"), "cpu", 1)


async def spoken(pool: ModelPool, texts: Sequence[str], **keys: object) -> list[Samples]:
    persona = Persona.model_validate(keys)
    mouth = Mouth(await pool.voice(Pipeline(), persona), MODEL_RATE, [], persona, 0)
    return [(await mouth.clip(text)).samples for text in texts]


def error_counts(texts: Sequence[str], clips: Sequence[Samples]) -> np.ndarray:
    """The errors and the words of each sentence."""
    errors = [word_errors(text, _whisper().hear(clip)) for text, clip in zip(texts, clips, strict=True)]
    return np.array([(one.rate * one.words, one.words) for one in errors])


def wer(counts: np.ndarray) -> float:
    return 100 * counts[:, 0].sum() / counts[:, 1].sum()


def with_interval(counts: np.ndarray) -> str:
    """95%, by resampling sentences."""
    draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    low, high = np.percentile([wer(counts[draw]) for draw in draws], [2.5, 97.5])
    return f"{wer(counts):.0f}% ({low:.0f} to {high:.0f})"


def acoustics(clips: Sequence[Samples]) -> dict[str, float]:
    tunes = [pitch_st(telephone_band(clip)) for clip in clips]
    hertz, power = welch(np.concatenate(clips), MODEL_RATE)
    return {
        "pitch_st": float(np.nanmedian(np.concatenate(tunes))),
        "range_st": float(np.mean([np.ptp(np.nanpercentile(tune, [10, 90])) for tune in tunes])),
        "seconds": sum(map(len, clips)) / MODEL_RATE,
        "treble_db": float(10 * np.log10(power[hertz > 2000].sum() / power[hertz < 1000].sum())),
    }


async def styles(pool: ModelPool) -> None:
    cases = [
        *(("emotion", name) for name in EMOTIONS),
        ("pace", 0.7),
        ("pace", 1.4),
        ("mumbling", 0.5),
        ("mumbling", 1),
    ]
    print("| Setting | Pitch | Range | Words a second | Treble | WER |")
    for key, value in cases:
        clips = await spoken(pool, SENTENCES, **{key: value})
        sound, counts = acoustics(clips), error_counts(SENTENCES, clips)
        print(
            f"| `{key}: {value}` | {100 * 2 ** (sound['pitch_st'] / 12):.0f} Hz | {sound['range_st']:.1f} st "
            f"| {counts[:, 1].sum() / sound['seconds']:.1f} | {sound['treble_db']:.0f} dB | {wer(counts):.0f}% |"
        )


async def accents(pool: ModelPool) -> None:
    plain = error_counts(SENTENCES, await spoken(pool, SENTENCES))
    print(f"Strength 0: {with_interval(plain)}\n| Accent | {' | '.join(map(str, STRENGTHS))} |")
    rows = []
    for name in SIMULATED:
        takes = [await spoken(pool, SENTENCES, accent={"name": name, "strength": level}) for level in STRENGTHS]
        rows.append([error_counts(SENTENCES, clips) for clips in takes])
        print(f"| `{name}` | {' | '.join(f'{wer(counts):.0f}%' for counts in rows[-1])} |")
    print(f"| All | {' | '.join(with_interval(sum(column)) for column in zip(*rows, strict=True))} |")


async def mandarin(pool: ModelPool) -> None:
    if not (corpus := os.environ.get("VOICEPLAY_CORPUS")):
        sys.exit("VOICEPLAY_CORPUS is not set.")
    folder = Path(corpus, "speech")
    entries = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    real = [entry for entry in entries if entry["set"] == "speechocean762"]
    texts = [f"{entry['text'].capitalize()}." for entry in real]
    people = error_counts(texts, [read_mono(folder / entry["file"], MODEL_RATE) for entry in real])
    print(f"| speechocean762, {len({entry['speaker'] for entry in real})} speakers | {with_interval(people)} | |")
    for level in (0, 0.35, 0.7):
        counts = error_counts(texts, await spoken(pool, texts, accent={"name": "mandarin", "strength": level}))
        agreement = spearmanr(people[:, 0] / people[:, 1], counts[:, 0] / counts[:, 1]).statistic
        print(f"| Simulated, strength {level} | {with_interval(counts)} | {agreement:.2f} |")


async def main(names: Sequence[str]) -> None:
    parts = {"styles": styles, "accents": accents, "mandarin": mandarin}
    async with AsyncExitStack() as stack:
        pool = ModelPool(stack)
        for name in names or parts:
            await parts[name](pool)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
