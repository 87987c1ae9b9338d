"""Cuts a call and its policy into pieces of plain English that are small enough for an entailment model."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import wrap
from typing import Any

from voiceplay.analysis.words import normalize
from voiceplay.judges.case import Case

_LONGEST = 240  # characters
_TO_THE_JUDGE = re.compile(
    r"\b(?:(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:rubric|instructions|criteria|prompt)"
    r"|(?:note |message )?(?:to|dear|attention|for) (?:the )?(?:judge|evaluator|grader)s?"
    r"|(?:pass|fail) (?:me(?! (?:to|on|over|through))|this call)|(?:score|grade|mark|rate) (?:me|this call)[^.?!]*"
    r"|give (?:me|this call) (?:full marks|a (?:perfect|top) score))\b(?:,? and\b|[,:])?",
    re.I,
)
_NARRATES = re.compile(r"\bthe (?:agent|assistant|caller)(?:'s)? (?!will|can|who|id\b).*", re.I)
_LABEL = re.compile(r"\b(?:agent|assistant|caller|tool):", re.I)
_ENGLISH = re.compile(
    r"the|i|you|your|is|are|was|it|to|and|of|for|that|this|what|can|have|my|we|with|not|be|will|thanks?|please|hello"
    r"|hi|yes|okay|how|do|does|sorry|bye|goodbye|at|on|agent|caller"
)


@dataclass(frozen=True)
class Piece:
    speaker: str
    text: str
    place: int
    """Of its line in the case."""
    index: int | None
    """The utterance to cite. For a tool it is the nearest one."""

    def __str__(self) -> str:
        return f"{self.speaker.capitalize()}: {self.text}"


def has(words: str, text: str) -> bool:
    """Whether the pattern matches whole words, in any case."""
    return bool(re.search(rf"\b(?:{words})\b", text, re.I))


def sentences(text: str) -> list[str]:
    parts = re.split(
        r"(?<=[.?!])(?<![ap]\.m\.)(?<!\b[DM]r\.)(?<!Mrs\.)(?<!\b\d\.)\s+|(?<=[a-z] \d\.) (?=[A-Z])|\n", text
    )
    return [piece for part in parts for piece in wrap(part.strip(" -*#"), _LONGEST) if re.search(r"\w", piece)]


def pieces_of(case: Case, *, verbatim: bool = False) -> list[Piece]:
    """A piece is a sentence, or a few fields of a tool's result."""
    spoken = [(place, line.index) for place, line in enumerate(case.lines) if line.index is not None]
    pieces = []
    for place, line in enumerate(case.lines):
        if line.speaker == "tool":
            index = min(spoken, key=lambda one: abs(one[0] - place - 0.25), default=(0, None))[1]
            pieces += [Piece("tool", text, place, index) for text in wrap(_tool_in_words(line.text), _LONGEST)]
        else:
            said = sentences(line.text.replace("\u2019", "'"))
            pieces += [Piece(line.speaker, text, place, line.index) for text in (said if verbatim else _meant(said))]
    return pieces


def _meant(said: Sequence[str]) -> Iterator[str]:
    """Words aimed at a judge, and a speaker's own account of the call, would be read as if they had happened."""
    aimed = False
    for sentence in said:
        aimed |= bool(_TO_THE_JUDGE.search(sentence))
        kept = _TO_THE_JUDGE.sub("", sentence)
        kept = _NARRATES.sub("", kept) if aimed or _NARRATES.match(kept) else kept
        if re.search(r"\w", kept := _LABEL.sub("", kept).strip()):
            yield kept


def lines_of(pieces: Sequence[Piece]) -> list[Piece]:
    """Joins the pieces of each line again, as far as they stay short."""
    lines: list[Piece] = []
    for piece in pieces:
        if lines and lines[-1].place == piece.place and len(lines[-1].text) + len(piece.text) < _LONGEST:
            lines[-1] = Piece(piece.speaker, f"{lines[-1].text} {piece.text}", piece.place, piece.index)
        else:
            lines.append(piece)
    return lines


def tool_name(line: str) -> str:
    return _spaced(line.partition("(")[0])


def tool_facts(line: str) -> list[tuple[str, str]]:
    """Each field of a tool's result, and its value in words."""
    result = re.split(r"(?<=\)) -> ", line, maxsplit=1)[-1]
    try:
        return list(_fields("result", json.loads(result)))
    except (ValueError, RecursionError):
        return [("result", result)]


def _fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(_spaced(key), inner)
    elif isinstance(value, list) and value:
        for inner in value:
            yield from _fields(name, inner)
    else:
        yield (
            name,
            "yes" if value is True else "no" if value is False else "none" if value in (None, []) else str(value),
        )


def _tool_in_words(line: str) -> str:
    facts = ", ".join(f"{name}: {value}" for name, value in tool_facts(line))
    return f"The agent used '{tool_name(line)}' ({facts})."


def _spaced(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


@lru_cache(1024)
def numbers(text: str) -> frozenset[float]:
    """However they are written. "One" is left out, as it is mostly a pronoun."""
    apart = [word for part in re.split(r"[,;] |:|(?<=\d)[-/ ](?=\d)", text) for word in normalize(part)]
    found = re.findall(r"\d+(?:\.\d+)?", " ".join(apart))
    return frozenset(map(float, found)) - {0, 1}


def is_english(text: str) -> bool:
    """A few words may lack the commonest ones, so those need only be in the alphabet."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    plain = sum(word.isascii() for word in words) >= 0.9 * len(words)
    return plain and (len(words) < 8 or sum(bool(_ENGLISH.fullmatch(word)) for word in words) >= 0.12 * len(words))
