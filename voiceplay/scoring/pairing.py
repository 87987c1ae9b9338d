"""Pairs the calls of two runs, and leaves out whatever an edit to the test could have changed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from voiceplay.scoring.rates import by_scenario
from voiceplay.scoring.results import CallResult, Check, verdict_of_checks


@dataclass(frozen=True)
class Pair:
    scenario: str
    before: CallResult
    after: CallResult


class Coverage(BaseModel):
    """What became of the calls of a scenario that both runs have."""

    compared: int = 0
    inconclusive: int = 0
    """Pairs in which either call has no verdict."""
    edited: int = 0
    unpaired: int = 0
    """Calls whose seed is in one run only."""
    edits: list[str] = []
    """What differs in the edited pairs: `scenario`, `mode` or `pipeline`."""
    edited_judges: list[str] = []
    """Judges with another rubric or model. The pairs are compared without what these decide."""

    @property
    def is_gap(self) -> bool:
        """The test is the same, and yet most of it gave no evidence."""
        return self.inconclusive > self.compared or not (self.compared or self.edited)


def pair_calls(before: Sequence[CallResult], after: Sequence[CallResult]) -> tuple[list[Pair], dict[str, Coverage]]:
    earlier, pairs, coverage = by_scenario(before), list[Pair](), dict[str, Coverage]()
    for name, calls in by_scenario(after).items():
        if name not in earlier:
            continue
        old, new = _by_seed(earlier[name]), _by_seed(calls)
        own = coverage[name] = Coverage(unpaired=len(old.keys() ^ new.keys()))
        for one, other in ((old[key], new[key]) for key in sorted(old.keys() & new.keys())):
            if edits := _edits(one, other):
                own.edited += 1
                own.edits = sorted({*own.edits, *edits})
                continue
            if judges := _edited_judges(one, other):
                own.edited_judges = sorted({*own.edited_judges, *judges})
                one, other = _without(one, judges), _without(other, judges)
                if not (_tests_something(one) and _tests_something(other)):
                    own.edited += 1
                    continue
            if "inconclusive" in (one.verdict, other.verdict):
                own.inconclusive += 1
            else:
                own.compared += 1
                pairs.append(Pair(name, one, other))
    return pairs, coverage


def _by_seed(calls: Sequence[CallResult]) -> dict[tuple[int, int], CallResult]:
    """Calls that share a seed, as recordings do, pair in their order."""
    seen, keyed = Counter[int](), {}
    for call in calls:
        keyed[call.seed, seen[call.seed]] = call
        seen[call.seed] += 1
    return keyed


def _edits(one: CallResult, other: CallResult) -> list[str]:
    if one.mode != other.mode:
        return ["mode"]  # which alone changes the hashes
    old, new = one.provenance, other.provenance
    differs = {"scenario": old.scenario_hash != new.scenario_hash, "pipeline": old.pipeline_hash != new.pipeline_hash}
    return [what for what, edited in differs.items() if edited]


def _edited_judges(one: CallResult, other: CallResult) -> set[str]:
    """A call in which the agent said nothing names no model, and that is no edit."""
    old, new = one.provenance, other.provenance
    rubrics = {name for name, _ in old.rubric_hashes.items() ^ new.rubric_hashes.items()}
    return rubrics | {name for name, model in old.judge_models.items() if new.judge_models.get(name, model) != model}


def _without(call: CallResult, judges: set[str]) -> CallResult:
    checks = [check for check in call.checks if not _decided_by(check, judges, call)]
    kept = {name: judge for name, judge in call.judges.items() if name not in judges}
    overall = call.overall_score if kept == call.judges else None
    return call.model_copy(
        update={"checks": checks, "verdict": verdict_of_checks(checks), "judges": kept, "overall_score": overall}
    )


def _decided_by(check: Check, judges: set[str], call: CallResult) -> bool:
    if check.kind == "voice":
        return bool(judges - {"expect", *call.provenance.rubric_hashes, *call.judges})
    owners = {name for name in (*call.judges, *judges) if re.match(rf"judge {re.escape(name)}($|[ :])", check.name)}
    return bool(judges & (owners or ({"expect"} if check.kind == "judge" else set())))


def _tests_something(call: CallResult) -> bool:
    """That the agent merely spoke is no stand-in for a judge's verdict that was left out."""
    return call.verdict != "pass" or any(c.required and c.kind not in ("call", "tester") for c in call.checks)
