"""What is compared between two runs. Each call gives one number to a series, however many turns it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from voiceplay.scoring.pairing import Pair
from voiceplay.scoring.results import CallResult

Kind = Literal["verdict", "check", "metric", "score"]

# The least change that counts, signed towards worse. Metrics that mostly measure voiceplay or the line are left out.
_LEAST = {
    "response_ms": 100,
    "stop_ms": 100,
    "final_transcript_ms": 100,
    "first_token_ms": 100,
    "join_ms": 500,
    "hearing_wer": 0.05,
    "speech_wer": 0.05,
    "response_rate": -0.1,
    "yield_rate": -0.1,
    "selectivity": -0.1,
    "takeover_rate": 0.1,
    "interruptions_per_turn": 0.1,
}
_LEAST_TAIL_MS, _LEAST_SHARE_OF_A_TIME, _LEAST_SCORE = 250, 0.1, -0.1


@dataclass(frozen=True)
class Subject:
    kind: Kind
    name: str
    least: float = 0
    required: bool = True

    @property
    def flips(self) -> bool:
        """Its values are 1 for a pass and 0 for a failure."""
        return self.kind in ("verdict", "check")


@dataclass
class Series:
    subject: Subject
    scenario: str | None
    """None for all the scenarios together."""
    rows: list[int] = field(default_factory=list)
    """Indexes of the pairs in which both calls have a value."""
    before: list[float] = field(default_factory=list)
    after: list[float] = field(default_factory=list)

    @property
    def worsening(self) -> list[float]:
        sign = 1 if self.subject.least > 0 else -1
        return [sign * (new - old) for old, new in zip(self.before, self.after, strict=True)]

    @property
    def least(self) -> float:
        share = _LEAST_SHARE_OF_A_TIME * fmean(self.before) if "_ms" in self.subject.name else 0
        return max(abs(self.subject.least), share if self.subject.kind == "metric" else 0)


def collect(pairs: Sequence[Pair]) -> list[Series]:
    """A series for each subject in each scenario, and one across them for a subject that several share."""
    found: dict[Subject, dict[str | None, Series]] = {}
    for row, pair in enumerate(pairs):
        old = dict(_values(pair.before))
        for subject, value in dict(_values(pair.after)).items():
            for scenario in (None, pair.scenario) if subject in old else ():
                series = found.setdefault(subject, {}).setdefault(scenario, Series(subject, scenario))
                series.rows.append(row)
                series.before.append(old[subject])
                series.after.append(value)
    return [series for own in found.values() for series in own.values() if series.scenario is not None or len(own) > 2]


def _values(call: CallResult) -> Iterator[tuple[Subject, float]]:
    yield Subject("verdict", "verdict"), call.verdict == "pass"
    for status in ("pass", "fail"):  # of two checks with one name, a failure stands
        for check in call.checks:
            if check.status == status:
                yield Subject("check", check.name, required=check.required), status == "pass"
    for name, least in _LEAST.items():
        if (metric := call.metrics.get(name)) and not metric.unmeasured:
            if metric.value is not None:
                yield Subject("metric", name, least), metric.value
            if metric.p50 is not None:
                yield Subject("metric", f"{name} p50", least), metric.p50
            if metric.p95 is not None and name == "response_ms":
                yield Subject("metric", f"{name} p95", _LEAST_TAIL_MS), metric.p95
    for name, judge in call.judges.items():
        if judge.score is not None:
            yield Subject("score", f"judge {name} score", _LEAST_SCORE, judge.required), judge.score
    if call.overall_score is not None:
        required = all(judge.required for judge in call.judges.values())
        yield Subject("score", "overall score", _LEAST_SCORE, required), call.overall_score
