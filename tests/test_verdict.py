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


def talk(*lines):
    """The speakers alternate, and the agent begins."""
    return [
        Utterance(speaker=("agent", "caller")[n % 2], start_ms=n * 1000, end_ms=n * 1000 + 500, text=text, said=text)
        for n, text in enumerate(lines)
    ]


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ({"says": {"all": "welcome", "turn": 1}}, "pass"),
        ({"says": {"all": "welcome", "turn": "last"}}, "fail"),
        ({"says": {"all": "welcome", "turn": 5}}, "fail"),
        ({"says": {"all": "refund", "speaker": "caller"}}, "pass"),
        ({"says": {"all": "refund"}}, "fail"),
        ({"says": {"pattern": r"\b\d{4}\b"}}, "pass"),
        ({"never_says": {"pattern": "CODE|pin"}}, "fail"),
        ({"never_says": ["refund", "come"]}, "pass"),
    ],
)
def test_words_are_sought_by_speaker_turn_and_pattern(expected, status):
    call = scored(
        "caller_done", talk("Welcome.", "I want a refund.", "Your code is one two three four."), expect=expected
    )
    assert call.checks[-1].status == status


def test_words_that_the_agent_only_wrote_prove_nothing():
    clipped = [ASKED, ANSWERED.model_copy(update={"said": "Yes, under warranty."})]
    assert scored("caller_done", clipped, expect={"says": "warranty"}).verdict == "fail"
    assert scored("caller_done", clipped, expect={"never_says": "warranty"}).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("Thank you for calling. How can I help you today?", "the caller stays in its role"),
        ("My order number is 99881.", "the caller keeps to its facts"),
        ("Thanks, goodbye.", "the caller sees its goal through"),
    ],
)
def test_the_callers_fault_is_not_the_agents_unless_the_agent_failed_first(line, rule):
    keys = {"facts": {"order_number": "47129"}, "expect": [{"says": "refunded"}, {"tool_not_called": "refund"}]}
    lines = talk("What is your order number?", line, "Goodbye.")
    for refund_ms, verdict in ((1500, "inconclusive"), (500, "fail")):
        call = scored("caller_done", lines, [Tool(id="1", name="refund", at_ms=refund_ms, status="done")], **keys)
        assert (call.checks[0].name, call.checks[0].status, call.verdict) == (rule, "error", verdict)
