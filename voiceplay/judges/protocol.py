"""What `scoring` needs from a judge. In every answer, None means unsure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from voiceplay.judges.case import Case
from voiceplay.models.usage import Usage as Usage
from voiceplay.spec.expectations import Outcome, Sentiment
from voiceplay.spec.rubric import Rubric

Value = TypeVar("Value")


@dataclass(frozen=True)
class Answer(Generic[Value]):
    value: Value | None
    rationale: str
    evidence: tuple[int, ...] = ()
    """Indexes of utterances that are in the case."""


@dataclass(frozen=True)
class Grade:
    dimensions: Mapping[str, Answer[float]]
    """From 0 to 1, for every dimension of the rubric."""
    hard_fail: Answer[bool]
    rationale: str
    findings: tuple[Answer[str], ...] = ()
    recommendations: tuple[str, ...] = ()

    def bounds(self, rubric: Rubric) -> tuple[float, float]:
        """The weighted score if every unsure dimension were 0, and if each were 1."""
        weights = {name: dimension.weight for name, dimension in rubric.dimensions.items()}
        known = sum(weight * (self.dimensions[name].value or 0) for name, weight in weights.items())
        unsure = sum(weight for name, weight in weights.items() if self.dimensions[name].value is None)
        return round(known / sum(weights.values()), 3), round((known + unsure) / sum(weights.values()), 3)


class Judge(Protocol):
    """Cheap to make, and made anew for each call, so `usage` is that call's. Safe to use from several threads.

    A judge that cannot answer (it is down, or its reply is not valid) raises `ModelError`. A case that it cannot
    read whole gets unsure answers that say so.
    """

    model: str
    usage: Usage

    def holds(self, case: Case, statements: Sequence[str]) -> list[Answer[bool]]:
        """Whether each statement is true of the call, or of the turn in focus."""

    def grade(self, case: Case, rubric: Rubric) -> Grade: ...

    def outcome(self, case: Case) -> Answer[Outcome]:
        """What became of the caller's goal."""

    def sentiment(self, case: Case) -> Answer[Sentiment]:
        """How the caller feels at the end of the call."""
