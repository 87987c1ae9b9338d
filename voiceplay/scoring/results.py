"""Checks and verdicts. These models are the JSON that `--json` prints and result.json holds."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from voiceplay.analysis.results import Analysis
from voiceplay.errors import ExitCode
from voiceplay.record.events import EndReason

Status = Literal["pass", "fail", "unmeasured", "error"]
Verdict = Literal["pass", "fail", "inconclusive"]


class Check(BaseModel):
    name: str
    status: Status
    reason: str
    required: bool = True
    evidence: list[int] = []
    """Indexes into the call's utterances."""


class CallResult(Analysis):
    id: str
    scenario: str | None
    """The scenario's file name without its suffix. None for a recording made elsewhere."""
    title: str
    agent: str | None
    verdict: Verdict
    end_reason: EndReason
    end_detail: str
    audio: str | None
    checks: list[Check]


class RunResult(BaseModel):
    dir: str
    verdict: Verdict
    calls: list[CallResult]

    @property
    def exit_code(self) -> ExitCode:
        return {"pass": ExitCode.PASSED, "fail": ExitCode.FAILED, "inconclusive": ExitCode.NO_VERDICT}[self.verdict]


def verdict_of_checks(checks: Iterable[Check]) -> Verdict:
    """With no required check there is no evidence, and so no pass."""
    statuses = {check.status for check in checks if check.required}
    return "fail" if "fail" in statuses else "pass" if statuses == {"pass"} else "inconclusive"


def verdict_of_calls(calls: Iterable[CallResult]) -> Verdict:
    verdicts = {call.verdict for call in calls}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"
