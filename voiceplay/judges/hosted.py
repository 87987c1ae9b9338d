"""A judge behind any OpenAI-compatible endpoint. Each question is a request of its own, and sees no other's answer."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field, create_model

from voiceplay.judges import prompts
from voiceplay.judges.case import Case
from voiceplay.judges.protocol import Answer, Grade
from voiceplay.models.structured import StructuredClient, TooLongError
from voiceplay.spec.expectations import Outcome, Sentiment
from voiceplay.spec.model import Choice
from voiceplay.spec.pipeline import JudgeModel
from voiceplay.spec.rubric import Rubric

Value = TypeVar("Value")


# A model writes the fields in order, so each reply reasons before it answers.
class _Reasoned(BaseModel):
    rationale: str
    evidence: list[int]


class Truth(_Reasoned):
    holds: bool | None


class Score(_Reasoned):
    score: float | None = Field(ge=0, le=1)


class GoalOutcome(_Reasoned):
    outcome: Choice[Outcome] | None


class ClosingSentiment(_Reasoned):
    sentiment: Choice[Sentiment] | None


class Finding(BaseModel):
    text: str
    evidence: list[int]


class HostedJudge:
    def __init__(self, settings: JudgeModel, repeat: int = 0) -> None:
        self._client = StructuredClient(settings, repeat=repeat)
        self.model, self.usage = self._client.model, self._client.usage

    def holds(self, case: Case, statements: Sequence[str]) -> list[Answer[bool]]:
        if not statements:
            return []
        shape = _one_for_each("Statements", prompts.numbered(statements), Truth)
        reply = self._ask(case, prompts.statements_task(statements), shape)
        if isinstance(reply, Answer):
            return [reply] * len(statements)
        return [_claim(case, truth, truth.holds) for _, truth in reply]

    def grade(self, case: Case, rubric: Rubric) -> Grade:
        fields: dict[str, Any] = {"dimensions": _one_for_each("Dimensions", rubric.dimensions, Score)}
        fields |= {"hard_fail": Truth} if rubric.hard_fail else {}
        fields |= {"rationale": str, "findings": list[Finding], "recommendations": list[str]}
        reply = self._ask(case, prompts.rubric_task(rubric), create_model("Grade", **fields))
        no_hard_fail = Answer(False, "The rubric has no hard fail.")
        if isinstance(reply, Answer):
            unsure = dict.fromkeys(rubric.dimensions, reply)
            return Grade(unsure, reply if rubric.hard_fail else no_hard_fail, reply.rationale)
        scores = [Answer(score.score, score.rationale, _real(case, score.evidence)) for _, score in reply.dimensions]
        findings = [(finding, _real(case, finding.evidence)) for finding in reply.findings if finding.text.strip()]
        return Grade(
            dimensions=dict(zip(rubric.dimensions, scores, strict=True)),
            hard_fail=_claim(case, reply.hard_fail, reply.hard_fail.holds) if rubric.hard_fail else no_hard_fail,
            rationale=reply.rationale,
            findings=tuple(Answer(f.text, f.text, cited) for f, cited in findings if cited or not f.evidence),
            recommendations=tuple(filter(str.strip, reply.recommendations)),
        )

    def outcome(self, case: Case) -> Answer[Outcome]:
        reply = self._ask(case, prompts.OUTCOME, GoalOutcome)
        return reply if isinstance(reply, Answer) else _claim(case, reply, reply.outcome)

    def sentiment(self, case: Case) -> Answer[Sentiment]:
        reply = self._ask(case, prompts.SENTIMENT, ClosingSentiment)
        return reply if isinstance(reply, Answer) else _claim(case, reply, reply.sentiment)

    def _ask(self, case: Case, task: str, shape: type[BaseModel]) -> Any:
        """A `shape`, or an unsure `Answer` if the call cannot be put to the model."""
        if not any(line.text.strip() for line in case.lines):
            return Answer(None, "The call has no words to judge.")
        try:
            return self._client.ask(prompts.messages_for(case, task), shape)
        except TooLongError as error:
            return Answer(None, f"The call is too long for the judge. {error}")


def _one_for_each(title: str, names: Iterable[str], kind: type[BaseModel]) -> type[BaseModel]:
    """A schema can demand every key of an object, but not every item of a list. Any name will do for an alias."""
    fields: dict[str, Any] = {f"field_{place}": (kind, Field(alias=name)) for place, name in enumerate(names)}
    return create_model(title, **fields)


def _real(case: Case, cited: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(cited) & {line.index for line in case.lines if line.index is not None}))


def _claim(case: Case, reply: _Reasoned, value: Value | None) -> Answer[Value]:
    """A claim may cite nothing, as one of absence does. It cannot stand on utterances that do not exist."""
    evidence = _real(case, reply.evidence)
    if value and reply.evidence and not evidence:
        return Answer(None, f"The judge cited only utterances that do not exist. It said: {reply.rationale}")
    return Answer(value, reply.rationale, evidence)
