from datetime import UTC, datetime
from pathlib import Path

import pytest

from voiceplay.analysis.measure import Tracks, measure
from voiceplay.analysis.results import Tool, Utterance
from voiceplay.audio.samples import silence
from voiceplay.record.events import Ended
from voiceplay.record.store import CallInfo, StoredCall
from voiceplay.scoring.verdict import score_call
from voiceplay.spec.scenario import Scenario

ASKED = Utterance(speaker="caller", start_ms=0, end_ms=900, text="Hello")
ANSWERED = Utterance(speaker="agent", start_ms=1500, end_ms=1700, text="Yes", confidence=0.9)


def scored(reason, utterances, tools=None, **keys):
    scenario = Scenario.model_validate({"name": "test", "goal": "Ask.", **keys})
    call = StoredCall(Path("test"), CallInfo(id="test", started=datetime.now(UTC)), [Ended(at_ms=0, reason=reason)])
    empty = measure(Tracks(silence(0), silence(0), silence(0)), [], None)
    analysis = empty.model_copy(update={"utterances": utterances, "tools": tools, "transcribed": True})
    return score_call(call, scenario, analysis)


def test_a_reply_that_the_caller_failed_to_hear_is_not_the_agents_silence():
    assert scored("silence_limit", [ASKED]).verdict == "fail"
    missed = scored("silence_limit", [ASKED, ANSWERED])
    assert (missed.verdict, missed.end_reason) == ("inconclusive", "tester_error")


def test_a_forbidden_tool_still_fails_a_call_that_was_cut_short():
    refund = [Tool(id="1", name="refund", at_ms=10, status="done")]
    assert scored("tester_error", [ASKED], refund, expect=[{"tool_not_called": "refund"}]).verdict == "fail"
    assert scored("tester_error", [ASKED], refund, expect=[{"tool_called": "lookup"}]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("expect", "verdict"),
    [
        ([], "inconclusive"),
        ([{"says": "yes"}], "pass"),
        ([{"says": "yes"}, "The agent is polite."], "inconclusive"),
        ([{"says": "yes"}, {"never": "It is rude.", "required": False}], "pass"),
        ([{"says": "yes", "required": False}], "inconclusive"),
        ([{"says": "no"}, "The agent is polite."], "fail"),
    ],
)
def test_only_required_checks_with_evidence_give_a_pass(expect, verdict):
    assert scored("caller_done", [ASKED, ANSWERED], expect=expect).verdict == verdict
