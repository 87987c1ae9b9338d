"""The report's transcript: utterances and tool calls in order, with what was misheard."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from voiceplay.analysis.results import Analysis, Tool, Utterance, Word

_WORD = re.compile(r"[\u3040-\u9fff]|(?:[^\W\u3040-\u9fff]|(?<=\w)['\u2019](?=\w)|(?<=\d)[.,](?=\d))+|[$%€£]")
_VERSIONS = {
    "caller": {"said": "Caller said", "heard": "Agent heard", "channel_text": "Whisper heard on the line"},
    "agent": {"said": "Agent meant to say", "heard": "Caller heard"},
}


@dataclass(frozen=True)
class Version:
    """Another account of an utterance's words."""

    label: str
    pieces: list[tuple[str, bool]]
    """Its text, cut where it starts or stops differing from the transcript's."""


@dataclass(frozen=True)
class Line:
    index: int
    utterance: Utterance
    pieces: list[tuple[str, Word | None]]
    versions: list[Version]


def transcript(call: Analysis) -> list[Line | Tool]:
    lines = [Line(index, one, list(_timed(one)), list(_versions(one))) for index, one in enumerate(call.utterances)]
    rows: list[Line | Tool] = [*lines, *(call.tools or [])]
    return sorted(rows, key=lambda row: row.at_ms if isinstance(row, Tool) else row.utterance.start_ms)


def _timed(utterance: Utterance) -> Iterator[tuple[str, Word | None]]:
    """The whole text, unchanged, cut around each word whose time is known."""
    rest = utterance.text
    for word in utterance.words:
        if (text := word.text.strip()) and text in rest:
            before, _, rest = rest.partition(text)
            yield before, None
            yield text, word
    yield rest, None


def _keys(text: str) -> list[str]:
    return [re.sub(r"['\u2019]|,(?=\d{3})", "", word).casefold() for word in _WORD.findall(text)]


def _versions(utterance: Utterance) -> Iterator[Version]:
    shown = _keys(utterance.text)
    for field, label in _VERSIONS[utterance.speaker].items():
        text: str | None = getattr(utterance, field)
        if text is not None and "".join(_keys(text)) != "".join(shown):
            yield Version(label, list(_marked(text, shown)) if text.strip() else [])


def _marked(text: str, shown: list[str]) -> Iterator[tuple[str, bool]]:
    words, done = list(_WORD.finditer(text)), 0
    for change, _, _, first, after in SequenceMatcher(None, shown, _keys(text)).get_opcodes():
        if change in ("replace", "insert"):
            start, end = words[first].start(), words[after - 1].end()
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False
