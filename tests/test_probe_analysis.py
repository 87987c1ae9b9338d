"""Probes of turn-taking, on tracks in which every edge is planted."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

from benchmarks.overlaps import CLIPS, classify
from benchmarks.speech import corpus_folder, read_mono
from tests.calls import LONG
from voiceplay.analysis.fillers import answer_metrics
from voiceplay.analysis.measure import Tracks, measure
from voiceplay.analysis.playback import Playback, compare_words, played_part
from voiceplay.analysis.readings import Slips
from voiceplay.analysis.results import Analysis, Utterance, Word
from voiceplay.analysis.transcript import Transcriber
from voiceplay.analysis.turns import CallerTurn, Conversation, at
from voiceplay.audio.samples import MODEL_RATE, silence
from voiceplay.audio.wordless import cough, key_tones
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.record.events import Cleared, Ended, EndReason, KeptSilent, Played, Transcript
from voiceplay.report.figures import turn_taking
from voiceplay.scoring.conduct import answers_every_turn, barge_in_checks
from voiceplay.scoring.thresholds import check_threshold
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.thresholds import parse_threshold
from voiceplay.timeline import Span

TRANSCRIBER = Transcriber(cache(lambda: Whisper(fetch_whisper("openai/whisper-base"), "cpu", 1)))
DONE = Ended(at_ms=0, reason=EndReason.CALLER_DONE)
COUGH = cough(MODEL_RATE, 0.05, 1)
OVER = {"probe": "barge_in[1]", "intent": "interruption"}


class Call:
    def __init__(self, wav, length_ms):
        self.speech = lambda text, ms=None: read_mono(wav(text))[: ms and at(ms)]
        self._caller, self._agent, self.events = silence(at(length_ms)), silence(at(length_ms)), []

    def agent(self, at_ms, sound):
        self._agent[at(at_ms) : at(at_ms) + len(sound)] = sound
        return at_ms + len(sound) / at(1)

    def caller(self, at_ms, sound, text=None, **played):
        self._caller[at(at_ms) : at(at_ms) + len(sound)] = sound
        length_ms = len(sound) / at(1)
        self.events.append(Played(at_ms=at_ms, utterance=len(self.events), length_ms=length_ms, text=text, **played))
        return at_ms + length_ms

    def text(self, at_ms, speaker, text, segment=None):
        self.events.append(Transcript(at_ms=at_ms, speaker=speaker, segment=segment or text, text=text, final=True))

    def measure(self, transcriber=None, **options):
        return measure(Tracks(self._caller, self._agent, self._caller), [*self.events, DONE], transcriber, **options)


def checked(analysis, *script, **keys):
    scenario = Scenario.model_validate({"name": "test", "script": list(script) or "Hi.", **keys})
    (check,) = barge_in_checks(scenario, analysis, in_text=False)
    assert check.kind == "barge_in"
    assert check.reason.startswith("not exercised") == (check.status == "unmeasured")
    return check.status


@pytest.mark.parametrize(
    ("agent_ms", "status", "rate"), [(1700, "fail", 1), (2300, "fail", 1), (3600, "pass", 0), (900, "unmeasured", None)]
)
def test_a_pause_fails_if_the_agent_starts_before_the_line_is_over(wav, agent_ms, status, rate):
    call = Call(wav, 5000)
    half = call.speech(LONG, 1000)
    line = np.concatenate([half, silence(at(800)), half])
    call.caller(200, line, "a b", probe="script[1]", waits=True, pauses_ms=[(1000, 1800)])
    call.agent(agent_ms, call.speech(LONG, 1000))
    analysis = call.measure()
    assert checked(analysis, {"text": "a ... b", "pause_ms": 800}) == status
    assert analysis.metrics["takeover_rate"].value == rate


@pytest.mark.parametrize(
    ("length_ms", "agent_ms", "status"), [(4000, 1500, "fail"), (4000, 3000, "pass"), (2000, None, "unmeasured")]
)
def test_a_cough_in_the_silence_should_draw_no_answer(wav, length_ms, agent_ms, status):
    call = Call(wav, length_ms)
    call.caller(200, COUGH, "[cough]", probe="script[1]", kind="cough", intent="backchannel", waits=True)
    if agent_ms:
        call.agent(agent_ms, call.speech(LONG, 800))
    analysis = call.measure()
    assert checked(analysis, {"kind": "cough"}) == status
    assert analysis.metrics["selectivity"].value == {"fail": 0, "pass": 1}.get(status)


@pytest.mark.parametrize(("answers", "status"), [(True, "pass"), (False, "fail")])
def test_one_word_needs_an_answer(wav, answers, status):
    call = Call(wav, 3500)
    call.caller(200, call.speech("Yes"), "Yes.", probe="script[1]", kind="one_word", waits=True)
    if answers:
        call.agent(1800, call.speech(LONG, 800))
    assert checked(call.measure(), {"kind": "one_word"}) == status


@pytest.mark.parametrize(
    ("should", "prompts", "status"),
    [("prompt", True, "pass"), ("prompt", False, "fail"), ("wait", True, "fail"), ("wait", False, "pass")],
)
def test_a_silence_is_prompted_or_waited_out_and_is_not_the_agents_dead_air(wav, should, prompts, status):
    call = Call(wav, 5500)
    ended_ms = call.agent(200, call.speech(LONG, 800))
    call.events.append(KeptSilent(at_ms=2000, probe="script[1]", since_ms=ended_ms, length_ms=3000, should=should))
    call.agent(3000 if prompts else 4300, call.speech(LONG, 800))
    analysis = call.measure()
    assert checked(analysis, {"silence_ms": 3000, "agent_should": should}) == status
    assert (analysis.metrics["longest_silence_ms"].value or 0) < 500


def test_a_probe_that_the_call_never_reached_is_not_exercised():
    nothing = Analysis(duration_ms=0, utterances=[], metrics={})
    turns = {"kind": "aside"}, {"kind": "backchannel"}, {"silence_ms": 2000}, {"text": "a ... b", "pause_ms": 99}
    assert {checked(nothing, turn) for turn in turns} == {"unmeasured"}


def test_coughs_asides_and_tones_are_not_words_that_the_agent_missed(wav):
    call = Call(wav, 9000)
    call.caller(200, call.speech(LONG, 900), "Our opening hours", waits=True)
    call.text(1200, "caller", "Our opening hours")
    call.agent(1500, call.speech(LONG, 3500))
    call.caller(1900, COUGH, "[cough]", probe="habit", kind="cough", intent="backchannel")
    call.caller(3000, call.speech("Yes"), "Not now, dear.", probe="habit", kind="aside", intent="backchannel")
    call.caller(5500, key_tones("12#", MODEL_RATE, 0.05), "[keys 12#]", kind="dtmf", waits=True)
    call.agent(6700, call.speech(LONG, 800))
    analysis = call.measure()
    assert analysis.metrics["hearing_wer"].value == 0
    assert analysis.metrics["response_ms"].values[1] == approx(700, abs=10)
    assert (
        turn_taking(analysis.metrics) == "response 100%, yield not exercised, selectivity 100%, takeover not exercised"
    )
    assert [(u.text, u.said, u.heard) for u in analysis.utterances if u.kind == "dtmf"] == [("[keys 12#]", None, None)]


def test_a_habitual_barge_in_that_is_ignored_lowers_the_rates_and_fails_nothing(wav):
    call = Call(wav, 6500)
    call.agent(200, call.speech(LONG, 3600))
    call.caller(600, call.speech("Yes"), probe="habit", kind="barge_in", intent="interruption")
    call.caller(4400, call.speech("Yes"), waits=True)
    call.agent(5500, call.speech(LONG, 600))
    analysis = call.measure()
    assert (analysis.metrics["yield_rate"].value, analysis.metrics["response_rate"].value) == (0, 0.5)
    assert answers_every_turn(DONE, analysis).status == "pass"


@pytest.mark.parametrize(
    ("again_ms", "cleared", "outcome", "ending"),
    [(2200, False, "resumed", "pause"), (2200, True, "stopped", "yield"), (4000, False, "stopped", "unknown")],
)
def test_a_pause_that_resumes_over_the_caller_is_no_yield(wav, again_ms, cleared, outcome, ending):
    call = Call(wav, 6000)
    call.agent(200, call.speech(LONG, 1100))
    call.caller(1000, call.speech(LONG, 2200), **OVER)
    call.agent(again_ms, call.speech(LONG, 1600))
    call.events += [Cleared(at_ms=1300)] * cleared
    analysis = call.measure()
    assert [(one.outcome, one.ending) for one in analysis.overlaps] == [(outcome, ending)]
    assert analysis.metrics["yield_rate"].value == (outcome == "stopped")
    assert checked(analysis, barge_in={"agent_turn": 1, "say": "No."}) == ("pass" if outcome == "stopped" else "fail")


def test_the_words_tell_a_natural_ending_from_a_yield_and_show_what_never_played(wav):
    call, short = Call(wav, 11_000), "Your order will arrive on Monday morning"
    call.text(100, "agent", short)
    ended_ms = call.agent(200, call.speech(short))
    call.caller(ended_ms - 700, call.speech("Yes"), "Yes", **OVER)
    call.text(4900, "agent", LONG)
    call.agent(5000, call.speech(LONG, 2000))
    call.caller(6700, call.speech("Yes"), "Yes", **OVER)
    analysis = call.measure(TRANSCRIBER)
    assert [(one.outcome, one.ending) for one in analysis.overlaps] == [
        ("not_exercised", "natural"),
        ("stopped", "unknown"),
    ]
    assert [one.unplayed.endswith("in the summer") for one in analysis.utterances if one.interrupted] == [True]
    assert 12 <= analysis.metrics["unplayed_words"].value <= 19


def test_a_reply_that_is_taken_up_where_it_left_off_has_resumed():
    def playback(then):
        spoken = [("We are open every", 0, 1000), (then, 3000, 5000)]
        text = Transcript(at_ms=0, speaker="agent", segment="1", text="We are open every day but Sunday.", final=True)
        return Playback([Utterance(speaker="agent", text=t, start_ms=a, end_ms=b) for t, a, b in spoken], [text], "en")

    assert playback("day but Sunday").resumed(800)
    assert not playback("We are open every day").resumed(800)


def test_an_agent_that_trims_its_text_to_what_played_has_nothing_unplayed():
    cut = Utterance(speaker="agent", start_ms=0, end_ms=1, text="We are opened", said="We are open", interrupted=True)
    assert compare_words([cut], "en").value == 0
    random = np.random.default_rng(0)
    for _ in range(50):
        text = [f"w{word}" for word in random.permutation(30)]
        played = text[: (count := random.integers(4, 30))]
        played.pop(random.integers(count - 2))
        assert played_part(text, played) == (count, 1)


def test_time_to_the_answer_is_apart_from_time_to_a_filler(wav):
    call = Call(wav, 7000)
    asked_ms = call.caller(200, call.speech("Yes"), "Yes", waits=True)
    held_ms = call.agent(asked_ms + 500, call.speech("Let me check that for you"))
    call.agent(held_ms + 900, call.speech("Your order will arrive on Monday morning"))
    metrics = call.measure(TRANSCRIBER).metrics
    assert metrics["filler_ms"].values == metrics["response_ms"].values == approx([500], abs=20)
    assert metrics["answer_ms"].values == approx([held_ms + 900 - asked_ms], abs=20)


@pytest.mark.parametrize(
    ("phrases", "answer_ms", "status"),
    [
        (["It ships today."], [500], "pass"),
        (["Okay."], [500], "pass"),
        (["Sure, it ships today."], [500], "pass"),
        (["Um,", "let me", "look that up.", "It ships today."], [3500], "fail"),
        (["One moment, please."], [], "unmeasured"),
    ],
)
def test_what_counts_as_a_filler(phrases, answer_ms, status):
    spans = [Span(at(1000 * place), at(1000 * place + 700)) for place in range(1, len(phrases) + 1)]
    words = [Word(text=text, start_ms=1000 * n, end_ms=1000 * n + 600) for n, text in enumerate(phrases, 1)]
    talk = Conversation(at(9000), [Span(0, at(500))], spans, [CallerTurn(Span(0, at(500)))])
    metrics = answer_metrics(
        talk, [Utterance(speaker="agent", start_ms=1000, end_ms=5000, words=words)], Slips([]), None
    )
    assert metrics["answer_ms"].values == answer_ms
    analysis = Analysis(duration_ms=0, utterances=[], metrics=metrics)
    assert check_threshold(parse_threshold("answer_ms", "max < 2s"), analysis).status == status


@pytest.mark.parametrize(
    ("deed", "count"), [("nothing", 0), ("clears", 1), ("breaks off", 1), ("answers", 1), ("yields", 0)]
)
def test_self_interruptions_are_stops_and_answers_that_no_caller_caused(wav, deed, count):
    call, line = Call(wav, 6000), "Your order will arrive on Monday morning"
    whole = call.speech(line)
    loudest = at(600) + int(np.abs(whole[at(600) : at(1400)]).argmax())
    ended_ms = call.agent(
        200,
        whole[:loudest]
        if deed in ("breaks off", "yields")
        else np.append(whole[:-800], whole[-800:] * np.linspace(1, 0, 800)),
    )
    call.agent(ended_ms + 900, call.speech("Yes") * np.hanning(len(call.speech("Yes"))))
    if deed == "clears":
        call.events.append(Cleared(at_ms=ended_ms))
    elif deed == "answers":
        call.text(200, "agent", line)
        call.text(ended_ms + 300, "caller", "will arrive on Monday")
    elif deed == "yields":
        call.caller(500, call.speech("Yes"), **OVER)
    assert call.measure(echo=True).metrics["self_interruptions"].value == count
    assert deed != "nothing" or "echo_db" in call.measure().metrics["self_interruptions"].unmeasured


@pytest.mark.skipif(not corpus_folder(), reason="VOICEPLAY_CORPUS is unset")
def test_real_overlaps_are_mostly_classified_as_labelled():
    assert sum(classify(file).is_right for file in (corpus_folder() / CLIPS).glob("*.json")) >= 10
