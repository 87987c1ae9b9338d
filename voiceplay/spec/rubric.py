"""A rubric: what one judge scores, and what each score means."""

from pydantic import Field, field_validator

from voiceplay.spec.model import Choice, Model, OneOrMore, Words


class Dimension(Model):
    question: Words
    anchors: dict[float, Words]
    """What a call with this score is like."""
    weight: float = Field(1, gt=0)
    good: OneOrMore[Words] = []
    bad: OneOrMore[Words] = []
    """Short statements that raise or lower the score, for a judge too small to weigh anchors."""
    advice: Words | None = None
    """What to change when the score is low."""

    @field_validator("anchors")
    @classmethod
    def _span_the_scale(cls, anchors: dict[float, str]) -> dict[float, str]:
        if not {0, 1} <= anchors.keys() or not all(0 <= score <= 1 for score in anchors):
            raise ValueError("describe the scores 0 and 1, and any between them, as in `0: The agent is rude.`")
        return dict(sorted(anchors.items()))


class Rubric(Model):
    description: str = ""
    weight: float = Field(1, ge=0)
    """In a call's overall score."""
    dimensions: dict[Choice[Words], Dimension] = Field(min_length=1)
    hard_fail: OneOrMore[Words] = []
    """Statements, any one of which fails the call whatever its scores."""
