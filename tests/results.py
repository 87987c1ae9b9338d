"""Results made to order, for the tests of what reads them."""

from voiceplay.analysis.results import Metric, Utterance
from voiceplay.scoring.results import CallResult, Check, RunResult, verdict_of_calls, verdict_of_checks

STATUSES = {"P": "pass", "F": "fail", "?": "unmeasured"}


def a_check(mark="P", **changes):
    fields = {"name": "says warranty", "kind": "words", "status": STATUSES[mark], "reason": "as it was heard"}
    return Check(**fields | changes)


def calls_of(scenario, marks, response_ms=None, checks=(), **changes):
    """A call for each of `marks`: P passes, F fails and ? has no verdict. `checks` are added to each."""
    calls = []
    for seed, mark in enumerate(marks):
        own = [a_check(mark, evidence=[0]), *checks]
        wait = response_ms and response_ms + 7 * seed
        fields = {
            "id": f"{scenario}-{seed + 1}",
            "scenario": scenario,
            "title": f"The {scenario} call",
            "agent": "demo",
            "verdict": verdict_of_checks(own),
            "end_reason": "caller_done",
            "end_detail": "",
            "audio": None,
            "checks": own,
            "seed": seed,
            "repeat": seed + 1,
            "duration_ms": 2500,
            "transcribed": True,
            "utterances": [Utterance(speaker="agent", start_ms=1000, end_ms=2000, text="No refunds.")],
            "metrics": {"response_ms": Metric(values=[wait], p50=wait, p95=wait)} if wait else {},
        }
        calls.append(CallResult(**fields | changes))
    return calls


def run_of(*scenarios, **changes):
    calls = [call for own in scenarios for call in own]
    return RunResult(**{"dir": "runs/one", "verdict": verdict_of_calls(calls), "calls": calls} | changes)
