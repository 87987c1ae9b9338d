"""The SNR at which Whisper gets 30% of the words wrong, under each built-in clip and its field recording.

Run as `python -m benchmarks.noise [CLIP...]`. Set VOICEPLAY_CORPUS to add the recordings.
"""

import argparse
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.speech import Clip, active_rms, corpus_folder, read_mono, tts_clips
from voiceplay.analysis.words import word_errors
from voiceplay.audio.noise import SPEECH_RMS, NoiseBed
from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.spec.library import BUILTIN

RECORDINGS = {"babble": "crowd", "cafe": "cafe", "office": "office", "rain": "rain", "street": "street", "wind": "wind"}
TARGET_WER = 0.3
SNRS_DB = range(-14, 19, 4)
WINDOW_S, GAP_S = 9, 0.25
"""The longest clip that fits Whisper's short window, and the pause before each sentence in it."""
RESAMPLES = 2000

Hear = Callable[[Samples], str]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Window:
    samples: Samples
    text: str


def packed(clips: Sequence[Clip]) -> list[Window]:
    """Whisper's cost is by the window, so each holds as many sentences as fit."""
    windows: list[Window] = []
    for clip in clips:
        levelled = clip.samples * np.float32(SPEECH_RMS / active_rms(clip.samples))
        samples, text = np.concatenate([silence(round(GAP_S * MODEL_RATE)), levelled]), clip.text
        if windows and len(windows[-1].samples) + len(samples) <= WINDOW_S * MODEL_RATE:
            last = windows.pop()
            samples, text = np.concatenate([last.samples, samples]), f"{last.text} {text}"
        windows.append(Window(samples, text))
    return windows


def crossing_db(snrs_db: Sequence[int], wers: Floats) -> float:
    """Where the WER first falls to the target, by straight lines in its logarithm. `snrs_db` ascends."""
    above = np.log(np.maximum(wers, 0.01) / TARGET_WER)
    right = int(np.clip(np.argmax(above <= 0) if above.min() <= 0 else len(above), 1, len(above) - 1))
    share = above[right - 1] / max(above[right - 1] - above[right], 1e-9)
    return float(snrs_db[right - 1] + np.clip(share, -1, 2) * (snrs_db[right] - snrs_db[right - 1]))


def limits_db(file: Path, windows: Sequence[Window], hear: Hear, seed: int) -> Floats:
    """The limit, then the same for each resample of the windows. Every file gets the same resamples."""
    noise = read_mono(file)
    words = np.array([word_errors(window.text, "").words for window in windows])
    wrong: dict[int, Floats] = {}

    def is_understood(snr_db: int) -> bool:
        if snr_db not in wrong:
            bed = NoiseBed(noise, MODEL_RATE, SPEECH_RMS, snr_db, seed)
            heard = [word_errors(one.text, hear(one.samples + bed.next(len(one.samples)))) for one in windows]
            wrong[snr_db] = words * np.array([min(errors.rate, 1) for errors in heard])
        return bool(wrong[snr_db].sum() <= TARGET_WER * words.sum())

    first = bisect_left(SNRS_DB, True, 1, len(SNRS_DB) - 1, key=is_understood)
    if is_understood(SNRS_DB[first - 1]) or not is_understood(SNRS_DB[first]):
        raise SystemExit(f"{file}: the limit is outside {SNRS_DB[0]} to {SNRS_DB[-1]} dB.")
    snrs_db = sorted(wrong)
    table = np.array([wrong[snr_db] for snr_db in snrs_db])
    picks = [np.arange(len(windows)), *np.random.default_rng(0).integers(len(windows), size=(RESAMPLES, len(windows)))]
    return np.array([crossing_db(snrs_db, table[:, pick].sum(axis=1) / words[pick].sum()) for pick in picks])


def with_interval(values: Floats) -> str:
    low, high = np.percentile(values[1:], [5, 95])
    return f"{values[0]:.1f} ({low:.1f} to {high:.1f})"


def compare(names: Sequence[str], hear: Hear, seed: int) -> None:
    windows, corpus = packed(tts_clips()), corpus_folder()
    if corpus is None:
        print("VOICEPLAY_CORPUS is unset, so there are no recordings to compare with.")
    words = sum(word_errors(window.text, "").words for window in windows)
    print(f"{words} words in {len(windows)} windows. SNR in dB at 30% WER, with 90% bootstrap intervals.\n")
    print("| Clip | Built in | Recording | Difference |\n|---|---|---|---|")
    for name in names:
        own = limits_db(BUILTIN / "noise_clips" / f"{name}.ogg", windows, hear, seed)
        cells = [with_interval(own), "none", ""]
        if corpus and name in RECORDINGS:
            real = limits_db(corpus / "noise" / f"{RECORDINGS[name]}.ogg", windows, hear, seed)
            cells[1:] = with_interval(real), with_interval(own - real)
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", default=sorted(f.stem for f in (BUILTIN / "noise_clips").glob("*.ogg")))
    parser.add_argument("--seed", type=int, default=0, help="where in each clip the noise starts")
    arguments = parser.parse_args()
    compare(arguments.clips, Whisper(fetch_whisper("openai/whisper-base"), "cpu", 1).hear, arguments.seed)


if __name__ == "__main__":
    main()
