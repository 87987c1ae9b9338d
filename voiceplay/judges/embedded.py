"""The judge that needs no key. Its model only weighs a statement against a text, so it has no orders to be given."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from voiceplay.judges import endings
from voiceplay.judges.case import Case
from voiceplay.judges.criteria import any_of, decide
from voiceplay.judges.passages import is_english
from voiceplay.judges.protocol import Answer, Grade, Usage
from voiceplay.judges.reading import Models, Reader
from voiceplay.models.deberta import DEFAULT_ENTAILMENT, fetch_entailment
from voiceplay.models.embedding import fetch_embedding
from voiceplay.spec.expectations import Outcome, Sentiment
from voiceplay.spec.rubric import Dimension, Rubric

Value = TypeVar("Value")
MOST_WORDS = 6000
# One question at a time, so that judges in several threads share each other's answers and load the models once.
_TURN = threading.Lock()
_models = cache(Models)


def fetch_judge(model: str | None = None) -> tuple[Path, Path]:
    """The folders of the entailment model and of the model that finds the lines to show it."""
    return fetch_entailment(model or DEFAULT_ENTAILMENT), fetch_embedding()


class EmbeddedJudge:
    """It runs on the CPU, whatever the device."""

    def __init__(self, model: str | None = None, device: str = "auto") -> None:
        self.model, self.usage = model or DEFAULT_ENTAILMENT, Usage()

    def holds(self, case: Case, statements: Sequence[str]) -> list[Answer[bool]]:
        return [self._holds(case, statement) for statement in statements]

    def grade(self, case: Case, rubric: Rubric) -> Grade:
        scores = {name: self._score(case, dimension) for name, dimension in rubric.dimensions.items()}
        broken = any_of(self._holds(case, rule) for rule in rubric.hard_fail)
        weak = {name: score for name, score in scores.items() if score.value is not None and score.value < 1}
        told = weak or {name: score for name, score in scores.items() if score.value is None} or scores
        findings = {score.rationale: score.evidence for score in weak.values()}
        findings |= {broken.rationale: broken.evidence} if broken.value else {}
        return Grade(
            dimensions=scores,
            hard_fail=broken if rubric.hard_fail else Answer(False, "The rubric has no hard fail."),
            rationale=" ".join(dict.fromkeys(score.rationale for score in told.values())),
            findings=tuple(Answer(text, text, evidence) for text, evidence in findings.items()),
        )

    def outcome(self, case: Case) -> Answer[Outcome]:
        return self._ask(case, endings.outcome)

    def sentiment(self, case: Case) -> Answer[Sentiment]:
        return self._ask(case, endings.sentiment)

    def _holds(self, case: Case, statement: str) -> Answer[bool]:
        return self._ask(case, lambda reader: decide(reader, statement))

    def _score(self, case: Case, dimension: Dimension) -> Answer[float]:
        """0 if a bad statement holds, and otherwise the share of the good ones that do."""
        if not (dimension.good or dimension.bad):
            return self._by_anchors(case, dimension)
        fault = any_of(self._holds(case, statement) for statement in dimension.bad)
        if fault.value is not False:
            return Answer(0.0 if fault.value else None, fault.rationale, fault.evidence)
        merits = self.holds(case, dimension.good)
        told = [f'"{one}": {merit.rationale}' for one, merit in zip(dimension.good, merits, strict=True)]
        evidence = tuple(sorted({index for merit in merits for index in merit.evidence}))
        values = [merit.value for merit in merits] or [True]
        score = None if None in values else values.count(True) / len(values)
        return Answer(score, " ".join(told) or fault.rationale, evidence)

    def _by_anchors(self, case: Case, dimension: Dimension) -> Answer[float]:
        """A score needs its anchor to hold, and the far end of the scale not to."""
        answers = dict(zip(dimension.anchors, self.holds(case, list(dimension.anchors.values())), strict=True))
        fitting = [score for score, answer in answers.items() if answer.value]
        if len(fitting) == 1 and answers[0 if fitting[0] > 0.5 else 1].value is False:
            answer = answers[fitting[0]]
            return Answer(fitting[0], f'"{dimension.anchors[fitting[0]]}": {answer.rationale}', answer.evidence)
        return Answer(None, _unreadable(case) or "No one anchor fits. Give the dimension `good` or `bad` statements.")

    def _ask(self, case: Case, question: Callable[[Reader], Answer[Value]]) -> Answer[Value]:
        if why := _unreadable(case):
            return Answer(None, why)
        with _TURN:
            self.usage.requests += 1
            return question(Reader(case, _models(*fetch_judge(self.model))))


def _unreadable(case: Case) -> str | None:
    sides = [" ".join(line.text for line in case.lines if line.speaker == side) for side in ("caller", "agent")]
    if not "".join(sides).strip():
        return "The call has no words to judge."
    if not case.language.lower().startswith("en") or not all(map(is_english, sides)):
        return "The embedded judge reads only English. Use a hosted judge for this call."
    if (words := sum(len(line.text.split()) for line in case.lines)) > MOST_WORDS:
        return f"The call has {words:,} words, and the embedded judge reads {MOST_WORDS:,}. Use a hosted judge."
    return None
