"""The error of `response_ms` on two-channel recordings with planted gaps.

Run as `python -m benchmarks.recordings`. Set VOICEPLAY_CORPUS to add human speech and recorded noise.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy import signal

from benchmarks.speech import (
    TRIMS,
    Clip,
    active_rms,
    corpus_folder,
    espeak_clips,
    has_true_edges,
    human_clips,
    read_mono,
    tts_clips,
)
from voiceplay.audio.samples import MODEL_RATE, Samples, resample, silence
from voiceplay.timeline import Span, to_ms, to_samples

SPEECH_RMS = 0.05
TURNS_PER_CALL = 5
BEDS = ("cafe", "street", "train", "rain", "office")
EVENT_BEDS = ("keyboard", "dog", "baby", "crowd", "wind")
Random = np.random.Generator
Channels = tuple[Samples, Samples]
Measure = Callable[[Path], Sequence[float]]
"""From a two-channel WAV file to its response times in milliseconds."""


@dataclass(frozen=True)
class Call:
    caller: Samples
    agent: Samples
    gaps: list[Span]


def plant(turns: Sequence[tuple[Clip, Clip]], random: Random) -> Call:
    """Questions and replies on digital silence, with a gap of 250 to 1,500 ms before each reply."""
    placed: list[tuple[int, int, Samples]] = []
    gaps = []
    at = MODEL_RATE
    for question, reply in turns:
        end = at + len(question.samples)
        gaps.append(Span(end, end + to_samples(random.uniform(250, 1500), MODEL_RATE)))
        placed += [(0, at, question.samples), (1, gaps[-1].end, reply.samples)]
        at = gaps[-1].end + len(reply.samples) + to_samples(random.uniform(900, 1400), MODEL_RATE)
    channels = silence(at), silence(at)
    for side, start, samples in placed:
        channels[side][start : start + len(samples)] = samples * (SPEECH_RMS / active_rms(samples))
    return Call(*channels, gaps)


def _below_speech(noise: np.ndarray, db: float) -> Samples:
    scaled: Samples = (noise * (SPEECH_RMS * 10 ** (-db / 20) / noise.std())).astype(np.float32)
    return scaled


def _hiss(samples: Samples, random: Random, db: float = 50) -> Samples:
    return samples + _below_speech(random.standard_normal(len(samples)), db)


def _pink(samples: Samples, random: Random) -> Samples:
    spectrum = np.fft.rfft(random.standard_normal(len(samples)))
    hertz = np.fft.rfftfreq(len(samples), 1 / MODEL_RATE)
    return samples + _below_speech(np.fft.irfft(spectrum / np.sqrt(hertz.clip(20)), len(samples)), 20)


def _bed(samples: Samples, random: Random, beds: Sequence[str] = BEDS) -> Samples:
    bed = read_mono(Path(corpus_folder() or "", "noise", f"{random.choice(beds)}.ogg"))
    return samples + _below_speech(np.resize(np.roll(bed, random.integers(len(bed))), len(samples)), 20)


def telephone(samples: Samples) -> Samples:
    """300 to 3,400 Hz, at 8 kHz, in 8-bit mu-law. The filter has no delay, so the planted gaps hold."""
    band = signal.butter(2, (300, 3400), "bandpass", fs=8000, output="sos")
    narrow = signal.sosfiltfilt(band, resample(samples, MODEL_RATE, 8000)).clip(-1, 1)
    codes = np.rint(np.log1p(255 * np.abs(narrow)) / np.log(256) * 127)
    decoded = np.sign(narrow) * np.expm1(codes / 127 * np.log(256)) / 255
    return np.resize(resample(decoded.astype(np.float32), 8000, MODEL_RATE), len(samples))


def opus(samples: Samples) -> Samples:
    """Through Opus at 24 kbit/s. The Ogg container takes the codec's delay out."""
    with tempfile.TemporaryFile() as file:
        with av.open(file, "w", format="ogg") as container:
            stream = container.add_stream("libopus", rate=MODEL_RATE, layout="mono", bit_rate=24_000)
            assert isinstance(stream, av.AudioStream)
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate = MODEL_RATE
            container.mux([*stream.encode(frame), *stream.encode(None)])
        file.seek(0)
        with av.open(file, "r") as container:
            decoded = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return np.resize(resample(decoded.astype(np.float32), 48_000, MODEL_RATE), len(samples))


def _telephone_with_bleed(call: Call, random: Random) -> Channels:
    gain, delay = 10 ** (-random.uniform(18, 30) / 20), to_samples(random.uniform(0, 120), MODEL_RATE)
    caller = call.caller + gain * np.roll(call.agent, delay)
    agent = call.agent + gain * np.roll(call.caller, delay)
    return telephone(_hiss(caller, random)), telephone(_hiss(agent, random))


def _click_before_reply(call: Call, random: Random) -> Channels:
    agent = _hiss(call.agent, random)
    for gap in call.gaps:
        length = to_samples(random.uniform(1, 20), MODEL_RATE)
        start = gap.end - to_samples(random.uniform(80, 240), MODEL_RATE)
        click = random.uniform(-1, 1, length) * np.exp(-4 * np.arange(length) / length)
        agent[start : start + length] += click * random.uniform(0.1, 0.8)
    return _hiss(call.caller, random), agent


CONDITIONS: dict[str, Callable[[Call, Random], Channels]] = {
    "digital-silence": lambda call, _: (call.caller, call.agent),
    "clean": lambda call, random: (_hiss(call.caller, random), _hiss(call.agent, random)),
    "quiet-agent": lambda call, random: (
        _hiss(call.caller, random),
        _hiss(call.agent / np.float32(10), random),
    ),
    "telephone-bleed": _telephone_with_bleed,
    "click": _click_before_reply,
    "opus": lambda call, _: (opus(call.caller), opus(call.agent)),
    "white-caller": lambda call, random: (_hiss(call.caller, random, 20), _hiss(call.agent, random)),
    "white-agent": lambda call, random: (_hiss(call.caller, random), _hiss(call.agent, random, 20)),
    "pink-caller": lambda call, random: (_pink(call.caller, random), _hiss(call.agent, random)),
    "pink-agent": lambda call, random: (_hiss(call.caller, random), _pink(call.agent, random)),
    "recorded-caller": lambda call, random: (_bed(call.caller, random), _hiss(call.agent, random)),
    "recorded-agent": lambda call, random: (_hiss(call.caller, random), _bed(call.agent, random)),
    "recorded-events-caller": lambda call, random: (_bed(call.caller, random, EVENT_BEDS), _hiss(call.agent, random)),
    "recorded-events-agent": lambda call, random: (_hiss(call.caller, random), _bed(call.agent, random, EVENT_BEDS)),
}
"""Noise is at 20 dB SNR, on the side named. Every other hiss is 50 dB below the speech."""


def calls(clips: Sequence[Clip], condition: str, clean_caller: bool = False) -> Iterator[Call]:
    """Seeded calls in which each clip is once a question and once a reply."""
    random = np.random.default_rng(0)
    order = zip(random.permutation(len(clips)), random.permutation(len(clips)), strict=True)
    turns = [(clips[question], clips[reply]) for question, reply in order]
    for first in range(0, len(turns), TURNS_PER_CALL):
        call = plant(turns[first : first + TURNS_PER_CALL], random)
        caller, agent = CONDITIONS[condition](call, random)
        yield Call(call.caller if clean_caller else caller, agent, call.gaps)


def paired_errors(planted: Sequence[float], measured: Sequence[float]) -> list[float]:
    """Errors of the in-order pairing that pairs the most turns, and of those the closest."""
    shorter, longer = sorted((planted, measured), key=len)
    best: list[list[float]] = [[] for _ in range(len(longer) - len(shorter) + 1)]
    for i, value in enumerate(shorter):
        for skipped, errors in enumerate(best):
            extended = [*errors, abs(value - longer[i + skipped])]
            best[skipped] = min(extended, best[skipped - 1], key=sum) if skipped else extended
    return best[-1]


@dataclass
class Tally:
    errors_ms: list[float] = field(default_factory=list)
    turns: int = 0
    extra: int = 0

    def add(self, call: Call, measured: Sequence[float]) -> None:
        self.errors_ms += paired_errors([to_ms(gap.length, MODEL_RATE) for gap in call.gaps], measured)
        self.turns += len(call.gaps)
        self.extra += max(0, len(measured) - len(call.gaps))

    def cells(self) -> list[str]:
        spread = [f"{np.percentile(self.errors_ms, q):.1f}" if self.errors_ms else "-" for q in (50, 95, 100)]
        return [str(self.turns), *spread, str(self.turns - len(self.errors_ms)), str(self.extra)]


def voiceplay_responses(path: Path) -> Sequence[float]:
    from voiceplay.analysis.measure import measure_recording

    return measure_recording(path).metrics["response_ms"].values or []


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--trims", nargs="+", choices=TRIMS, default=["frame-30"], help="true edges, pooled")
    parser.add_argument("--half", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--all-clips", action="store_true", help="also those whose trim stops short of speech")
    parser.add_argument("--clean-caller", action="store_true", help="as a tool that places the call has it")
    return parser


def half_of(clips: list[Clip], half: str, all_clips: bool = False) -> list[Clip]:
    return [clip for clip in clips[half == "held-out" :: 2] if all_clips or has_true_edges(clip)]


def _tallies(tools: dict[str, Measure], recorded: Iterator[Call]) -> dict[str, Tally]:
    tallies = {name: Tally() for name in tools}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "call.wav")
        for call in recorded:
            soundfile.write(path, np.stack([call.caller, call.agent], axis=1), MODEL_RATE, "PCM_16")
            for name, measure in tools.items():
                tallies[name].add(call, measure(path))
    return tallies


def compare(tools: dict[str, Measure], chosen: argparse.Namespace) -> None:
    """Give every tool the same files, and print a Markdown table of their errors."""
    sources, conditions = {"Piper": tts_clips, "espeak-ng": espeak_clips, "human": human_clips}, chosen.conditions
    if shutil.which("espeak-ng") is None:
        print("espeak-ng is not on the PATH, so its speech is left out.\n")
        del sources["espeak-ng"]
    if corpus_folder() is None:
        print("VOICEPLAY_CORPUS is unset, so there is no human speech and no recorded noise.\n")
        del sources["human"]
        conditions = [name for name in conditions if not name.startswith("recorded")]
    print("| Speech | Condition | Tool | Turns | p50 ms | p95 ms | Max ms | Missed | Extra |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    for source, load in sources.items():
        sets = [half_of(load(trim), chosen.half, chosen.all_clips) for trim in chosen.trims]
        for condition in conditions:
            recorded = (call for clips in sets for call in calls(clips, condition, chosen.clean_caller))
            for name, tally in _tallies(tools, recorded).items():
                print("|", " | ".join([source, condition, name, *tally.cells()]), "|", flush=True)


if __name__ == "__main__":
    compare({"voiceplay": voiceplay_responses}, options(__doc__).parse_args())
