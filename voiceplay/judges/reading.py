"""Finds whether one plain event happened in a call."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from textwrap import shorten

from voiceplay.judges.case import Case
from voiceplay.judges.claims import Event
from voiceplay.judges.passages import Piece, lines_of, pieces_of
from voiceplay.judges.protocol import Answer
from voiceplay.models.embedding import Embedding
from voiceplay.models.entailment import Entailment

LIKELY, UNLIKELY = 0.9, 0.2
_NEAREST = 5
_WINDOW_TOKENS = 360
_SPEECH = re.compile(
    r"The agent (?:is )?(?:say|tell|stat|mention|ask|explain|inform|read|quot|confirm|offer|giv|provid)"
)


class Models:
    """Rubrics, criteria and turns put many of the same questions, so answers are kept."""

    def __init__(self, entailment: Path, embedding: Path) -> None:
        model = Entailment(entailment)
        self.length = model.length
        self.weigh = lru_cache(8192)(model.weigh)
        self._place = lru_cache(8192)(Embedding(embedding).place)

    def likeness(self, one: str, other: str) -> float:
        return float(self._place(one) @ self._place(other))


class Reader:
    def __init__(self, case: Case, models: Models) -> None:
        self.case, self.models = case, models
        self.pieces = pieces_of(case)
        self.lines = lines_of(self.pieces)
        asked = [piece.place for piece in self.pieces if piece.speaker == "caller"]
        self._turn_start = max(asked, default=0) if case.focus else 0

    def judged(self, pieces: Iterable[Piece], *speakers: str) -> list[Piece]:
        """With a turn in focus, only that turn and what it answers."""
        return [piece for piece in pieces if piece.speaker in speakers and piece.place >= self._turn_start]

    def shows(self, piece: Piece, statement: str) -> float:
        return self.models.weigh(str(piece), statement).entailed

    def happened(self, event: Event) -> Answer[bool]:
        """Single lines miss what takes context, and a whole dialogue bears out too much. So the two must agree."""
        lines = self._nearest(event)
        if not lines:
            return Answer(False, f"The {event.speaker or 'call'} has no line that could show this.")
        alone, best = self._strongest(lines, event.text)
        together = 0.0
        for window in self._windows(best):
            together = max(together, self.models.weigh(window, event.text).entailed)
            if together >= LIKELY:
                break
        if alone >= 0.5 and together >= LIKELY:
            return Answer(True, f"{quoted(best)} bears this out.", cited(best))
        if alone < UNLIKELY and together < 0.5:
            return Answer(False, "Nothing in the call bears this out.")
        return Answer(None, f"The call does not settle this. The nearest line is {quoted(best)}.", cited(best))

    def _nearest(self, event: Event) -> list[Piece]:
        speakers = [event.speaker] if event.speaker else ["agent", "caller", "tool"]
        if event.speaker == "agent" and not _SPEECH.match(event.text):
            speakers.append("tool")
        lines = self.judged(self.lines, *speakers)
        subject = event.text.split(" ", 2)[2] if event.speaker else event.text
        return sorted(lines, key=lambda line: -self.models.likeness(line.text, subject))[:_NEAREST]

    def _strongest(self, lines: Sequence[Piece], statement: str) -> tuple[float, Piece]:
        weighed = []
        for line in lines:
            weighed.append((self.shows(line, statement), line))
            if weighed[-1][0] >= LIKELY:
                break
        return max(weighed, key=lambda one: one[0])

    def _windows(self, first: Piece) -> Iterator[str]:
        """Every line is in one of them."""
        windows: list[list[Piece]] = [[]]
        room = _WINDOW_TOKENS
        for line in self.judged(self.lines, "agent", "caller", "tool"):
            if (room := room - self.models.length(str(line))) < 0:
                windows.append([])
                room = _WINDOW_TOKENS - self.models.length(str(line))
            windows[-1].append(line)
        return (" ".join(map(str, window)) for window in sorted(windows, key=lambda window: first not in window))


def quoted(piece: Piece) -> str:
    return f'"{shorten(str(piece), 160, placeholder="...")}"'


def cited(*pieces: Piece) -> tuple[int, ...]:
    return tuple(sorted({piece.index for piece in pieces if piece.index is not None}))
