"""What an evaluator is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from voiceplay.analysis.results import Analysis, Utterance
from voiceplay.analysis.transcript import Transcriber
from voiceplay.analysis.turns import at
from voiceplay.audio.files import read_channels
from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.record.events import Speaker

PROXY = "signal proxy"
NOT_TRANSCRIBED = "the audio was not transcribed"
_MARGIN_MS = 50


class UnmeasuredError(Exception):
    """The call holds no evidence for this evaluator. The message says why."""


@dataclass(frozen=True)
class Reading:
    value: float
    method: str
    detail: str
    evidence: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Call:
    analysis: Analysis
    audio: Path
    transcriber: Transcriber | None
    language: str

    @cached_property
    def tracks(self) -> dict[Speaker, Samples]:
        caller, agent = read_channels(self.audio, MODEL_RATE)
        return {"caller": caller, "agent": agent}

    def clip(self, utterance: Utterance) -> Samples:
        start, end = at(max(utterance.start_ms - _MARGIN_MS, 0)), at(utterance.end_ms + _MARGIN_MS)
        return self.tracks[utterance.speaker][start:end]

    def by(self, speaker: Speaker) -> dict[int, Utterance]:
        return spoken_by(self.analysis, speaker)


def spoken_by(analysis: Analysis, speaker: Speaker) -> dict[int, Utterance]:
    return {index: utterance for index, utterance in enumerate(analysis.utterances) if utterance.speaker == speaker}


def seconds(utterance: Utterance) -> float:
    return (utterance.end_ms - utterance.start_ms) / 1000


def base_language(code: str) -> str:
    return code.partition("_")[0]


def some(items: list[str], most: int = 5) -> str:
    return "; ".join(items[:most]) + (f"; and {len(items) - most} more" if len(items) > most else "")
