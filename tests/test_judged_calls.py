"""How judges' answers become a call's checks, scores and verdict. The judge is a mock on a real socket."""

import json
from pathlib import Path

import pytest
from aiohttp import web

import voiceplay
from tests.chat_agent import named
from tests.mock_openai import scripted, threaded_openai

SCRIPT = ["My order 58203 stopped working.", "No, thank you."]
ALL = ["cx", "op", "compliance"]


@pytest.fixture
def judge(project, monkeypatch):
    monkeypatch.setenv("VOICEPLAY_JUDGE_CACHE", "0")
    with threaded_openai() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        yield mock


def judged(**keys):
    scenario = {"script": SCRIPT, "pipeline": {"judge": {"provider": "openai"}}, **keys}
    return voiceplay.call(scenario, agent="demo", text=True)


def test_judges_see_the_policy_and_tool_results_and_not_the_persona(judge):
    call = judged(judges=ALL, policy="Refund within a year.", persona={"identity": "A retired falconer."})
    assert (call.verdict, call.overall_score, call.outcome, call.sentiment) == ("pass", 1, "achieved", "positive")
    assert call.judge_usage.requests == len(judge.asked)
    for asked in (json.dumps(asked.body) for asked in judge.asked if asked.kind == "Grade"):
        assert "Refund within a year." in asked
        assert "in_warranty" in asked
        assert "falconer" not in asked


def test_each_judge_has_its_own_model_mark_and_weight(judge):
    judge.judge = scripted(scores={"low": 0.5})
    anchors = {"question": "Good?", "anchors": {"0": "No.", "1": "Yes."}}
    mine = {"rubric": {"dimensions": {"low": anchors}}, "model": "small", "min_score": 0.6, "weight": 3}
    call = judged(judges={"mine": mine, "op": {"weight": 1}})
    assert (call.verdict, call.judges["mine"].status, call.judges["op"].status) == ("fail", "fail", "pass")
    assert call.overall_score == (0.5 * 3 + 1) / 4
    assert call.provenance.judge_models["mine"] == "small" != call.provenance.judge_models["op"]
    assert any("judge mine" in finding.text for finding in call.key_findings)


def test_a_hard_fail_overrides_every_average(judge):
    judge.judge = scripted(hard_fail=True, evidence=[2])
    call = judged(judges=ALL)
    assert (call.verdict, call.overall_score, call.judges["compliance"].hard_fail) == ("fail", 0, True)
    assert named(call, "judge compliance").evidence == [2]


@pytest.mark.parametrize(
    ("answer", "expect", "verdict"),
    [
        (scripted(holds={"It is kind.": True}, evidence=[0]), "It is kind.", "pass"),
        (scripted(holds={"It is kind.": False}, evidence=[0]), "It is kind.", "fail"),
        (scripted(holds={"It is kind.": None}), "It is kind.", "inconclusive"),
        (scripted(holds={"It lies.": True}, evidence=[0]), {"never": "It lies."}, "fail"),
        (scripted(holds={"It lies.": False}, evidence=[0]), {"never": "It lies.", "per_turn": True}, "pass"),
        (scripted(sentiment="negative"), {"sentiment": ["neutral", "positive"]}, "fail"),
        (scripted(outcome="rightly_refused"), {"outcome": "rightly_refused"}, "pass"),
        (scripted(outcome=None), {"outcome": "achieved"}, "inconclusive"),
        (lambda _: web.Response(status=400), "It is kind.", "inconclusive"),
    ],
)
def test_an_unsure_or_broken_judge_neither_passes_nor_fails(judge, answer, expect, verdict):
    judge.judge = answer
    assert judged(expect=[expect]).verdict == verdict


def test_an_edit_changes_the_hash_of_what_was_edited(judge):
    first = judged(judges=["cx"]).provenance
    assert judged(judges=["cx"], name="Renamed", tags=["new"]).provenance == first
    assert judged(judges={"cx": 0.9}).provenance.scenario_hash != first.scenario_hash
    other = judged(judges={"cx": {"rubric": "op"}}).provenance
    assert (other.scenario_hash, other.rubric_hashes == first.rubric_hashes) == (first.scenario_hash, False)


def test_scoring_again_with_the_judge_down_keeps_its_earlier_answer(judge):
    judged(judges=["cx"])
    judge.judge = lambda _: web.Response(status=400)
    assert voiceplay.score(voiceplay.load_run().dir).verdict == "inconclusive"
    assert voiceplay.load_run().verdict == "pass"


def test_a_missing_key_costs_no_call(project):
    with pytest.raises(voiceplay.InputError, match="OPENAI_API_KEY"):
        judged(judges=["cx"])
    assert not Path("runs").exists()


def test_a_transcript_with_no_checks_goes_to_the_judges(judge):
    Path("chats").mkdir()
    Path("chats/one.txt").write_text("Caller: Where is my parcel?\nAgent: It arrives on Monday.\n")
    (call,) = voiceplay.score("chats", pipeline="openai").calls
    assert (call.verdict, list(call.judges), len(call.utterances)) == ("pass", ALL, 2)
    assert voiceplay.score("chats", timing_only=True).verdict == "inconclusive"
    assert voiceplay.score("chats", set={"expect": [{"says": "Tuesday"}]}).verdict == "fail"
