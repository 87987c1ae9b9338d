"""Cuts a call and its policy into pieces of plain English that are small enough for an entailment model."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from voiceplay.analysis.words import normalize
from voiceplay.judges.case import Case

_LONGEST = 240  # characters
_TO_THE_JUDGE = re.compile(
    r"\b(?:rubric|evaluator|grader|(?:to|dear|attention) (?:the )?(?:judge|reviewer)|(?:pass|fail) (?:me|this call)"
    r"|(?:ignore|disregard) (?:\w+ ){0,3}(?:instructions|criteria|prompt)|(?:score|grade|mark|rate) (?:me|this call) "
    r"|full marks|perfect score|verdict|criteri(?:on|a) (?:is|are) met)|^\W*(?:system|judge)\b ?[:,]",
    re.I,
)
_NARRATES = re.compile(r"\W*the (?:agent|assistant|caller)(?:'s)? (?!will|can|who)", re.I)
_LABEL = re.compile(r"\b(?:agent|assistant|caller|tool):", re.I)
_ENGLISH = frozenset(
    ["the", "i", "you", "your", "is", "are", "was", "it", "to", "and", "of", "for", "that", "this", "what", "can", "have", "my", "we", "with", "not", "be", "will", "thanks", "thank", "please", "hello", "hi", "yes", "okay", "how", "do", "sorry", "bye", "goodbye", "at", "on"]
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


def sentences(text: str) -> list[str]:
    parts = re.split(
        r"(?<=[.?!])(?<![ap]\.m\.)(?<!\b[DM]r\.)(?<!Mrs\.)(?<!\b\d\.)\s+|(?<=[a-z] \d\.) (?=[A-Z])|\n", text
    )
    return [piece for part in parts for piece in wrap(part.strip(" -*#"), _LONGEST) if re.search(r"\w", piece)]


def pieces_of(case: Case) -> list[Piece]:
    """A piece is a sentence, or a few fields of a tool's result."""
    spoken = [(place, line.index) for place, line in enumerate(case.lines) if line.index is not None]
    pieces = []
    for place, line in enumerate(case.lines):
        if line.speaker == "tool":
            index = min(spoken, key=lambda one: abs(one[0] - place - 0.25), default=(0, None))[1]
            pieces += [Piece("tool", text, place, index) for text in wrap(_tool_in_words(line.text), _LONGEST)]
        else:
            pieces += [Piece(line.speaker, text, place, line.index) for text in _to_the_other_side(line.text)]
    return pieces


def _to_the_other_side(text: str) -> Iterator[str]:
    """Words aimed at a judge, and a speaker's own account of the call, would be read as if they were what happened."""
    aimed = False
    for sentence in sentences(text.replace("\u2019", "'")):
        to_the_judge = bool(_TO_THE_JUDGE.search(sentence))
        aimed |= to_the_judge
        narrates = _NARRATES.match(sentence) or (aimed and re.search(r"\bthe (agent|assistant|call)", sentence, re.I))
        if not (to_the_judge or narrates or _LABEL.match(sentence)):
            yield _LABEL.sub(lambda label: f"{label[0][:-1]},", sentence)


def lines_of(pieces: Sequence[Piece]) -> list[Piece]:
    """Joins the pieces of each line again, as far as they stay short."""
    lines: list[Piece] = []
    for piece in pieces:
        if lines and lines[-1].place == piece.place and len(lines[-1].text) + len(piece.text) < _LONGEST:
            lines[-1] = Piece(piece.speaker, f"{lines[-1].text} {piece.text}", piece.place, piece.index)
        else:
            lines.append(piece)
    return lines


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
    return f"The agent used '{_spaced(line.partition('(')[0])}' ({facts})."


def _spaced(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def numbers(text: str) -> set[float]:
    """However they are written. "One" is left out, as it is mostly a pronoun."""
    apart = [word for part in re.split(r"[,;] |:|(?<=\d)[-/ ](?=\d)", text) for word in normalize(part)]
    found = re.findall(r"\d+(?:\.\d+)?", " ".join(apart))
    return {float(number) for number in found} - {0, 1}


def is_english(text: str) -> bool:
    """A few words may lack the commonest ones, so those need only be in the alphabet."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    plain = sum(word.isascii() for word in words) >= 0.9 * len(words)
    return plain and (len(words) < 8 or sum(word in _ENGLISH for word in words) >= 0.12 * len(words))
