"""Which part `--diagnose` blames, given how the replays went."""

import pytest

from voiceplay.analysis.results import Metric, Utterance
from voiceplay.record.events import Transcript
from voiceplay.scoring.causes import cause_of
from voiceplay.scoring.results import CallResult, Check
from voiceplay.scoring.sweeps import sum_up
from voiceplay.spec.sweep import Design

WORDS = Check(name="says refund", kind="words", status="fail", reason="never heard 'refund'")
PROBE = Check(name="barge_in[1]", kind="barge_in", status="fail", reason="it talked on")
SLOW = Check(name="response_ms p95 < 900", kind="threshold", status="fail", reason="p95 is 4000 ms")
SILENT = Check(name="the agent responds", status="fail", reason="nothing for 10 s")


def call(check=None, verdict=None, **wers):
    metrics = {name: Metric(value=wers.get(name, 0)) for name in ("speech_wer", "hearing_wer", "channel_wer")}
    return CallResult(
        id="a",
        scenario="a",
        title="a",
        agent="demo",
        audio=None,
        end_detail="",
        duration_ms=0,
        utterances=[Utterance(speaker="caller", start_ms=100, end_ms=900)],
        metrics=metrics,
        verdict=verdict or ("fail" if check else "pass"),
        end_reason="silence_limit" if check is SILENT else "caller_done",
        checks=[check] if check else [],
    )


@pytest.mark.parametrize(
    ("check", "replays", "cause"),
    [
        (WORDS, {"text": call(WORDS), "clean": call(WORDS)}, "reasoning"),
        (WORDS, {"text": call(), "clean": call(), "degraded": call(WORDS)}, "hearing"),
        (WORDS, {"text": call(), "clean": call(WORDS, hearing_wer=0.1)}, "hearing"),
        (WORDS, {"text": call(), "clean": call(WORDS, speech_wer=0.5)}, "speaking"),
        (WORDS, {"text": call(), "clean": call(WORDS, hearing_wer=0.5, channel_wer=0.6)}, "tester"),
        (WORDS, {"clean": call(WORDS)}, "reasoning"),
        (WORDS, {"clean": call(WORDS, hearing_wer=None)}, "unsure"),
        (WORDS, {"clean": call(verdict="inconclusive"), "degraded": call(WORDS)}, "unsure"),
        (WORDS, {"text": call(SLOW), "clean": call(), "degraded": call()}, "unsure"),
        (PROBE, {"clean": call(), "degraded": call(PROBE)}, "turn_taking"),
        (SLOW, {"text": call(), "clean": call(SLOW)}, "turn_taking"),
    ],
)
def test_the_first_condition_that_repeats_the_failure_points_to_its_cause(check, replays, cause):
    assert cause_of(call(check), replays, [])[0] == cause


@pytest.mark.parametrize(
    ("published", "cause"), [([], "hearing"), (["caller"], "turn_taking"), (["caller", "agent"], "speaking")]
)
def test_a_silent_agent_is_traced_by_the_last_text_it_published(published, cause):
    events = [Transcript(at_ms=1000, speaker=speaker, segment="1", text="Yes.", final=True) for speaker in published]
    assert cause_of(call(SILENT), {"clean": call(SILENT)}, events)[0] == cause


def test_a_sweep_counts_a_call_that_was_never_heard_as_wholly_wrong():
    calls = [call(hearing_wer=0.2), call(SILENT, hearing_wer=None)]
    for one in calls:
        one.cell, one.utterances[0].said, one.metrics["response_ms"] = {"noise.snr_db": "0"}, "Hello.", Metric()
    (cell,) = sum_up(Design(vary={"noise.snr_db": ["0"]}), calls).cells
    assert (cell.wer.value, cell.wer.count) == (0.6, 2)
