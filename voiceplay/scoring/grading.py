"""Holds a judge's grade to its pass mark, and weighs the judges into one score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from voiceplay.judges.protocol import Answer, Grade
from voiceplay.scoring.results import Check, JudgeResult, Status
from voiceplay.spec.expectations import JudgeGate


@dataclass(frozen=True)
class Graded:
    result: JudgeResult
    reason: str
    weight: float
    findings: tuple[Answer[str], ...] = ()
    recommendations: tuple[str, ...] = ()
    hard_fail_evidence: tuple[int, ...] = ()

    def check(self, name: str) -> Check:
        return Check(
            name=f"judge {name}",
            kind="judge",
            status=self.result.status,
            reason=self.reason,
            required=self.result.required,
            evidence=list(self.hard_fail_evidence) or self.result.evidence,
            irrevocable=bool(self.hard_fail_evidence),
        )


def ungraded(gate: JudgeGate, model: str, status: Status, why: str) -> Graded:
    result = JudgeResult(status=status, model=model, min_score=gate.min_score, required=gate.required, rationale=why)
    return Graded(result, why, _weight(gate))


def graded(gate: JudgeGate, model: str, grades: Sequence[Grade]) -> Graded:
    """`grades` has one for the call, or one for each turn. A verdict must hold whatever the unsure dimensions are."""
    if not grades:
        return ungraded(gate, model, "unmeasured", "the agent had no turn to judge")
    bounds = [grade.bounds(gate.rubric) for grade in grades]
    low, high = (round(fmean(bound), 3) for bound in zip(*bounds, strict=True))
    dimensions = {name: _mean([grade.dimensions[name].value for grade in grades]) for name in gate.rubric.dimensions}
    hard = [grade.hard_fail for grade in grades if gate.hard_fail and gate.rubric.hard_fail]
    broken = [answer for answer in hard if answer.value]
    score = f"{low:.2f}" if low == high else f"between {low:.2f} and {high:.2f}"
    status: Status = "pass" if low >= gate.min_score else "fail" if high < gate.min_score else "unmeasured"
    reason = f"the score is {score}, and the pass mark {gate.min_score:g}"
    if unsure := [name for name, value in dimensions.items() if value is None]:
        reason += f"; the judge is unsure of {', '.join(unsure)}"
    if broken:
        status, reason = "fail", f"hard fail: {broken[0].rationale}"
    elif status == "pass" and any(answer.value is None for answer in hard):
        status, reason = "unmeasured", f"{reason}; the judge is unsure whether a hard-fail rule was broken"
    worst = grades[bounds.index(min(bounds))]
    cited: list[Answer[float] | Answer[bool]] = [*worst.dimensions.values(), *broken]
    result = JudgeResult(
        status=status,
        model=model,
        score=None if unsure else low,
        min_score=gate.min_score,
        required=gate.required,
        dimensions=dimensions,
        rationale=worst.rationale,
        hard_fail=bool(broken),
        evidence=sorted({index for answer in cited for index in answer.evidence}),
        turns=[one if one == other else None for one, other in bounds] if gate.per_turn else [],
    )
    weak = [name for name, value in dimensions.items() if value is not None and value < gate.min_score]
    advice = tuple(filter(None, (gate.rubric.dimensions[name].advice for name in weak)))
    evidence = tuple(sorted({index for answer in broken for index in answer.evidence}))
    return Graded(result, reason, _weight(gate), worst.findings, worst.recommendations or advice, evidence)


def overall_score(grades: Mapping[str, Graded]) -> float | None:
    """A judge with no score is never left out of the mean, which would flatter the call."""
    if any(grade.result.hard_fail for grade in grades.values()):
        return 0.0
    weighed = [grade for grade in grades.values() if grade.weight]
    return _mean([grade.result.score for grade in weighed], [grade.weight for grade in weighed])


def _mean(scores: Sequence[float | None], weights: Sequence[float] | None = None) -> float | None:
    known = [score for score in scores if score is not None]
    return round(fmean(known, weights), 3) if known and len(known) == len(scores) else None


def _weight(gate: JudgeGate) -> float:
    return gate.rubric.weight if gate.weight is None else gate.weight
