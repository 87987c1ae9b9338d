"""Finds whether one plain event happened in a call."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import groupby
from pathlib import Path
from textwrap import shorten

from voiceplay.judges.case import Case
from voiceplay.judges.claims import Event
from voiceplay.judges.passages import Piece, has, lines_of, numbers, pieces_of, sentences
from voiceplay.judges.protocol import Answer
from voiceplay.models.embedding import Embedding
from voiceplay.models.entailment import Belief, Entailment

LIKELY, UNLIKELY = 0.9, 0.2
_LINES, _EXCHANGES = 6, 3
_WINDOW_TOKENS = 220
_SAME_SUBJECT = 0.45
_SPEECH = re.compile(r"The agent (is )?(say|tell|stat|mention|ask|explain|inform|read|quot|confirm|offer|giv|provid)")
_COUNTS = re.compile(r"\b(every|each|always|only|once|twice|\w+ times|(more|fewer|less) than|at (most|least))\b")
_OPINION = re.compile(
    r"^The agent (is|was|stays|remains|sounds|seems) (?!\w+ing\b)"
    r"|\b(handl\w+|well|appropriate\w*|proper\w*|effective\w*|natural\w*|concise\w*|interrupts|tone|follows"
    r"|suitable|helpful|good|useful)\b"
)


class Models:
    """Rubrics, criteria and turns put many of the same questions, so answers are kept."""

    def __init__(self, entailment: Path, embedding: Path) -> None:
        model = Entailment(entailment)
        self.length = model.length
        self._model, self.weigh = model, lru_cache(8192)(self._weigh)
        self._place = lru_cache(8192)(Embedding(embedding).place)

    def _weigh(self, text: str, statement: str) -> Belief:
        """Odd characters can make a short text too many tokens. The answer is then one that settles nothing."""
        fits = self.length(text) + self.length(statement) + 3 <= self._model.context
        return self._model.weigh(text, statement) if fits else Belief(0.5, 0.5)

    def likeness(self, one: str, other: str) -> float:
        return float(self._place(one) @ self._place(other))


class Reader:
    def __init__(self, case: Case, models: Models, *, verbatim: bool = False) -> None:
        self.case, self.models = case, models
        self.pieces = pieces_of(case, verbatim=verbatim)
        self.lines = lines_of(self.pieces)
        asked = [piece.place for piece in self.pieces if piece.speaker == "caller"]
        self._turn_start = max(asked, default=0) if case.focus else 0

    def judged(self, pieces: Iterable[Piece], *speakers: str) -> list[Piece]:
        """With a turn in focus, only that turn and what it answers."""
        return [piece for piece in pieces if piece.speaker in speakers and piece.place >= self._turn_start]

    def shows(self, piece: Piece, statement: str) -> float:
        return self.models.weigh(str(piece), statement).entailed

    def happened(self, event: Event) -> Answer[bool]:
        """One line misses what takes context, and a long text bears out too much. So the two readings must agree."""
        lines = self._lines_for(event)
        if not lines:
            return Answer(False, f"The {event.speaker or 'call'} has no line that could show this.")
        near, best = self._closely(lines, event)
        whole = self._wholly(lines, event, best)
        doubt = Answer[bool](None, f"The call does not settle this. The nearest line is {quoted(best)}.", cited(best))
        plain = near >= 0.95 and self.models.likeness(best.text, _subject(event)) >= _SAME_SUBJECT
        if near >= 0.8 and whole >= (UNLIKELY if plain else 0.8):
            heard = set().union(*(numbers(line.text) for line in [*lines, *self._exchange(best)]))
            sure = numbers(event.text) <= heard and (not _COUNTS.search(event.text) or numbers(event.text))
            return Answer(True, f"{quoted(best)} bears this out.", cited(best)) if sure else doubt
        if _OPINION.search(event.text) or whole >= (0.5 if near < 0.3 else 0.05):
            return doubt
        # A line on the very subject may lack only a detail that the model cannot infer.
        closest = self._nearest(lines, event)[0]
        close = self.models.likeness(closest.text, _subject(event)) >= _SAME_SUBJECT and not numbers(event.text)
        if close and self.models.weigh(str(closest), event.text).contradicted < 0.5:
            return doubt
        # The whole dialogue bears out the most of all, so it only holds back a denial.
        dialogue = self._windows(self.judged(self.lines, "agent", "caller", "tool"))
        around = next(window for window in dialogue if best in window)
        if self.models.weigh(_told(around), event.text).entailed >= (LIKELY if near < 0.3 else 0.05):
            return doubt
        return Answer(False, "Nothing in the call bears this out.")

    def first(self, event: Event) -> Piece | None:
        """The earliest line that shows the event with no help from the others."""
        lines = sorted(self._nearest(self._lines_for(event), event), key=lambda line: line.place)
        fitting = (line for line in lines if self.models.likeness(line.text, _subject(event)) >= 0.15)
        return next(
            (line for line in fitting if self.shows(line, event.text) >= 0.8 and _could_show(line, event)), None
        )

    def _lines_for(self, event: Event) -> list[Piece]:
        speakers = [event.speaker] if event.speaker else ["agent", "caller", "tool"]
        lines = self.judged(self.lines, *speakers)
        if event.at:
            places = list(dict.fromkeys(line.place for line in lines))
            return [line for line in lines if line.place in (places[:2] if event.at == "start" else places[-2:])]
        acts = event.speaker == "agent" and not _SPEECH.match(event.text)
        return self.judged(self.lines, "agent", "tool") if acts else lines

    def _nearest(self, lines: Sequence[Piece], event: Event, *, in_context: bool = False) -> list[Piece]:
        subject = _subject(event)

        def nearness(line: Piece) -> float:
            alone = max(self.models.likeness(text, subject) for text in (line.text, *sentences(line.text)))
            exchange = " ".join(one.text for one in self._exchange(line))
            return alone + (self.models.likeness(exchange, subject) if in_context else 0)

        return nlargest(_EXCHANGES if in_context else _LINES, lines, key=nearness)

    def _closely(self, lines: Sequence[Piece], event: Event) -> tuple[float, Piece]:
        """Reads the lines nearest in subject, alone and then with the line before."""
        texts = [(str(line), line) for line in self._nearest(lines, event)]
        texts += [(_told(self._exchange(line)), line) for line in self._nearest(lines, event, in_context=True)]
        weighed = []
        for text, line in texts:
            belief = self.models.weigh(text, event.text).entailed
            weighed.append((belief if _could_show(line, event) else min(belief, 0.5), line))
            if weighed[-1][0] >= LIKELY:
                break
        return max(weighed, key=lambda one: one[0])

    def _wholly(self, lines: Sequence[Piece], event: Event, best: Piece) -> float:
        belief = 0.0
        for window in sorted(self._windows(lines), key=lambda window: best not in window):
            belief = max(belief, self.models.weigh(_told(window), event.text).entailed)
            if belief >= LIKELY:
                break
        return belief

    def _exchange(self, line: Piece) -> list[Piece]:
        place = self.lines.index(line)
        return self.lines[max(place - 1, 0) : place + 1]

    def _windows(self, lines: Sequence[Piece]) -> list[list[Piece]]:
        """Every line is in one of them."""
        windows: list[list[Piece]] = []
        room = 0
        for line in lines:
            if (size := self.models.length(str(line))) > room:
                windows.append([])
                room = _WINDOW_TOKENS
            windows[-1].append(line)
            room -= size
        return windows


def _could_show(line: Piece, event: Event) -> bool:
    """The model takes an answer, or a reading back, as proof that the question was put."""
    asks = (
        r"can|could|may|would|will|do|what\S*|which|who|how|when|where|is there|please|need|tell|give|provide|like|want"
    )
    return not _subject(event).startswith("asks ") or "?" in line.text or has(asks, line.text)


def _subject(event: Event) -> str:
    return event.text.split(" ", 2)[-1] if event.speaker else event.text


def _told(lines: Sequence[Piece]) -> str:
    turns = [(speaker, " ".join(line.text for line in own)) for speaker, own in groupby(lines, lambda x: x.speaker)]
    return " ".join(text if speaker == "tool" else f'The {speaker} said, "{text}"' for speaker, text in turns)


def quoted(piece: Piece) -> str:
    return f'"{shorten(str(piece), 160, placeholder="...")}"'


def cited(*pieces: Piece) -> tuple[int, ...]:
    return tuple(sorted({piece.index for piece in pieces if piece.index is not None}))
