"""Did anything get worse between two runs, and is there enough data to say? These models are `compare --json`."""

from collections.abc import Iterator, Sequence
from math import ceil, sqrt
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel, computed_field

from voiceplay.errors import ExitCode
from voiceplay.scoring.paired import CLEAR_Z, adjusted_p, largest_drop
from voiceplay.scoring.pairing import Coverage, Pair, pair_calls
from voiceplay.scoring.rates import agent_versions, by_scenario, pass_rates
from voiceplay.scoring.results import PassRate, RunResult
from voiceplay.scoring.series import Kind, Series, collect

LEAST_PAIRS = 5
# The chance of any false alarm among all the flips, and among all the measures. Five pairs can reach 1/32 at best.
_ALPHA_FLIPS, _ALPHA_MEASURES = 0.05, 0.035
# What is not proved, but stands in the way of "no regression".
_DOUBTFUL_P, _DOUBTFUL_TIMES_LEAST, _DOUBTFUL_DROP = 0.15, 3, 0.15
_MOST_REPEATS = 1000

ComparisonVerdict = Literal["regression", "no_regression", "too_thin", "nothing_comparable"]


class Side(BaseModel):
    dir: str
    agent_versions: list[str]
    pass_rate: PassRate


class Change(BaseModel):
    kind: Kind
    name: str
    scenario: str | None
    """None for all the scenarios together."""
    required: bool
    """What is not required is shown, and never sets the verdict."""
    finding: Literal["worse", "maybe_worse", "unclear", "better"]
    pairs: int
    worse: int
    better: int
    """How many pairs moved each way."""
    before: float
    after: float
    """Means over the pairs. For a verdict or a check, the share that passed."""
    p: float
    """One-sided, in the direction of the change, and adjusted for the number of comparisons."""
    repeats_needed: int | None = None
    call: str | None = None
    """The id of the later run's call that worsened most."""
    reason: str | None = None
    """Why that call or its check failed."""


class Comparison(BaseModel):
    verdict: ComparisonVerdict
    before: Side
    after: Side
    pairs: int
    failed_in_both: int
    largest_drop: float | None
    """The upper end of the 95% interval of the fall in pass rate."""
    repeats_needed: int | None
    """Roughly the `--repeat` for both runs that would settle `too_thin`. None if more calls would not."""
    changes: list[Change]
    """Every verdict and check that flipped, every measure that moved, and the whole run's measures in any case."""
    scenarios: dict[str, Coverage]
    added: list[str]
    removed: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> ExitCode:
        return {"no_regression": ExitCode.PASSED, "regression": ExitCode.FAILED}.get(self.verdict, ExitCode.NO_VERDICT)


def compare_runs(before: RunResult, after: RunResult) -> Comparison:
    pairs, coverage = pair_calls(before.calls, after.calls)
    changes = _changes(pairs)
    gating = [change for change in changes if change.required]
    needed = [change.repeats_needed or 0 for change in gating if change.finding == "maybe_worse"]
    if 0 < len(pairs) < LEAST_PAIRS:
        needed.append(ceil(LEAST_PAIRS / len({pair.scenario for pair in pairs})))
    verdict: ComparisonVerdict = "no_regression"
    if not pairs:
        verdict = "nothing_comparable"
    elif any(change.finding == "worse" for change in gating):
        verdict = "regression"
    elif needed or any(own.is_gap for own in coverage.values()):
        verdict = "too_thin"
    moves = [(pair.before.verdict, pair.after.verdict) for pair in pairs]
    flips = moves.count(("pass", "fail")), moves.count(("fail", "pass"))
    return Comparison(
        verdict=verdict,
        before=_side(before),
        after=_side(after),
        pairs=len(pairs),
        failed_in_both=moves.count(("fail", "fail")),
        largest_drop=round(largest_drop(*flips, len(pairs)), 4) if pairs else None,
        repeats_needed=max(needed) if needed and verdict == "too_thin" else None,
        changes=changes,
        scenarios=coverage,
        added=[name for name in by_scenario(after.calls) if name not in coverage],
        removed=[name for name in by_scenario(before.calls) if name not in coverage],
    )


def _side(run: RunResult) -> Side:
    return Side(dir=run.dir, agent_versions=agent_versions(run.calls), pass_rate=pass_rates(run.calls)[0])


def _changes(pairs: Sequence[Pair]) -> list[Change]:
    families: dict[tuple[bool, bool], list[Series]] = {}
    for series in collect(pairs):
        families.setdefault((series.subject.flips, series.subject.required), []).append(series)
    changes = [change for family in families.values() for change in _tested(family, pairs)]
    order = ["worse", "maybe_worse", "better", "unclear"]
    return sorted(changes, key=lambda change: (order.index(change.finding), not change.required))


def _tested(family: Sequence[Series], pairs: Sequence[Pair]) -> Iterator[Change]:
    differences = np.zeros((len(pairs), len(family)))
    for column, series in enumerate(family):
        differences[series.rows, column] = series.worsening
    least = np.array([series.least * len(series.rows) for series in family])
    # A series counts in one direction at most, and has a p of 1 in the other.
    ps = np.minimum(adjusted_p(differences, least), adjusted_p(-differences, least))
    alone = len({pair.scenario for pair in pairs}) == 1
    for series, p in zip(family, ps, strict=True):
        whole = alone or series.scenario is None
        change = _change(series, float(p), pairs, whole=whole)
        if series.subject.flips:
            told = bool(change.worse or change.better)
            if series.subject.kind == "check" and series.scenario is None:
                told = change.finding in ("worse", "better")
        else:
            told = whole or change.finding != "unclear"
        if told:
            yield change


def _change(series: Series, p: float, pairs: Sequence[Pair], *, whole: bool) -> Change:
    subject, moves = series.subject, series.worsening
    change = Change(
        kind=subject.kind,
        name=subject.name,
        scenario=series.scenario,
        required=subject.required,
        finding="unclear",
        pairs=len(moves),
        worse=sum(move > 0 for move in moves),
        better=sum(move < 0 for move in moves),
        before=round(fmean(series.before), 4),
        after=round(fmean(series.after), 4),
        p=round(p, 5),
    )
    if p <= (_ALPHA_FLIPS if subject.flips else _ALPHA_MEASURES):
        change.finding = "worse" if sum(moves) > 0 else "better"
    elif _in_doubt(series, p, whole=whole):
        repeats = len(moves) / len({pairs[row].scenario for row in series.rows})
        change.finding, change.repeats_needed = "maybe_worse", _repeats_needed(series, repeats, whole=whole)
    if change.worse:
        call = pairs[series.rows[moves.index(max(moves))]].after
        failed = [check for check in call.checks if check.status == "fail"]
        reasons = {
            "verdict": [f"{check.name}: {check.reason}" for check in failed if check.required],
            "check": [check.reason for check in failed if check.name == subject.name],
        }
        change.call, change.reason = call.id, next(iter(reasons.get(subject.kind, [])), None)
    return change


def _in_doubt(series: Series, p: float, *, whole: bool, scale: float = 1) -> bool:
    """`scale` asks what the answer would be with that many times the pairs, moving in the same shares."""
    moves = series.worsening
    mean = fmean(moves)
    if not series.subject.flips:
        return mean >= _DOUBTFUL_TIMES_LEAST * series.least or (mean > 0 and p <= _DOUBTFUL_P)
    if whole and series.subject.kind == "verdict":
        drop = largest_drop(scale * moves.count(1), scale * moves.count(-1), scale * len(moves))
        # A rate that did not fall is held only to what the fewest pairs can show.
        if drop > (_DOUBTFUL_DROP if mean > 0 else largest_drop(0, 0, LEAST_PAIRS)) and 1 in moves:
            return True
    return mean >= 0.5 or (mean > 0 and p <= _DOUBTFUL_P and scale == 1)


def _repeats_needed(series: Series, repeats: float, *, whole: bool) -> int:
    """The fewest at which the same shares of moves would be clear, one way or the other."""
    moves = series.worsening
    z = sum(moves) / sqrt(sum(move**2 for move in moves))
    # What is clear alone, but not among so many comparisons, needs a margin.
    wanted = CLEAR_Z if z < 0.9 * CLEAR_Z else max(z, CLEAR_Z) + 0.5
    for more in range(int(repeats) + 1, _MOST_REPEATS):
        scale = more / repeats
        cleared = _in_doubt(series, 1, whole=whole) and not _in_doubt(series, 1, whole=whole, scale=scale)
        if cleared or z * sqrt(scale) >= wanted - 1e-9:
            return more
    return max(_MOST_REPEATS, 2 * ceil(repeats))
