"""The voice evaluators that need the audio, on Piper's speech and on sounds whose pitch is known."""

import base64
import io
import shutil
from datetime import UTC, datetime
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from aiohttp import web
from scipy.signal import lfilter

from benchmarks.calls import finish, save, start
from benchmarks.speech import tts_clips
from tests.mock_openai import threaded_openai
from voiceplay.analysis.measure import measure_call
from voiceplay.analysis.results import Analysis, Utterance
from voiceplay.analysis.transcript import Transcriber
from voiceplay.audio.channel import TelephoneCodec
from voiceplay.audio.pitch import pitch_st, telephone_band
from voiceplay.audio.samples import MODEL_RATE, silence
from voiceplay.models.usage import Usage
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.record import store
from voiceplay.record.events import Ended, EndReason, Played, Transcript
from voiceplay.scoring.verdict import score_call
from voiceplay.scoring.voice.evaluate import evaluate_voice
from voiceplay.scoring.voice.prosody import expressiveness, humanness
from voiceplay.scoring.voice.reading import UnmeasuredError
from voiceplay.spec.scenario import Scenario

PER_MS = MODEL_RATE // 1000
TRANSCRIBER = Transcriber(cache(lambda: Whisper(fetch_whisper("openai/whisper-base"), "cpu", 1)))
BY_EAR = ["language_accuracy", "pronunciation_accuracy", "expressiveness", "humanness", "transcription_correctness"]


def vowel(semitones):
    """A formant synthesizer's "ah", at these semitones above 100 Hz, one for each sample."""
    phase = np.cumsum(100 * 2 ** (semitones / 12)) / MODEL_RATE
    sound = sum(np.cos(2 * np.pi * n * phase) * (n * 100 * 2 ** (semitones / 12) < 4000) for n in range(1, 60))
    for hz in (700, 1200, 2600):
        sound = lfilter([1], [1, -2 * 0.993 * np.cos(2 * np.pi * hz / MODEL_RATE), 0.993**2], sound)
    return (sound * 0.3 / abs(sound).max()).astype(np.float32)


def melody(swing_st):
    return vowel(4 + swing_st * np.sin(np.linspace(0, 6 * np.pi, 3 * MODEL_RATE)))


def scenario_with(voice, **keys):
    return Scenario.model_validate({"name": "test", "script": ["Hello."], "voice": voice, **keys})


@pytest.fixture(scope="module")
def clips():
    return tts_clips()


@pytest.fixture(scope="module")
def talk(clips, tmp_path_factory):
    """A stored call, in which the agent publishes what it hears and says."""
    asked, replies = [clips[10], clips[6]], [clips[21:24:2], clips[31:33]]
    pieces, events = [np.zeros((500 * PER_MS, 2))], []

    def add(side, samples):
        start_ms = sum(map(len, pieces)) / PER_MS
        pieces.append(np.outer(np.append(samples / 2, silence(800 * PER_MS)), np.eye(2)[side]))
        return start_ms, len(samples) / PER_MS

    for n, (question, reply) in enumerate(zip(asked, replies, strict=True)):
        at_ms, length_ms = add(0, question.samples)
        events.append(Played(at_ms=at_ms, utterance=n + 1, length_ms=length_ms, text=question.text))
        heard = question.text.replace("Five six seven, three eight six", "567386")
        events.append(Transcript(at_ms=at_ms + length_ms, speaker="caller", segment=f"c{n}", text=heard, final=True))
        at_ms, _ = add(1, np.concatenate([np.pad(clip.samples, (0, 200 * PER_MS)) for clip in reply]))
        said = " ".join(clip.text for clip in reply)
        events.append(Transcript(at_ms=at_ms, speaker="agent", segment=f"a{n}", text=said, final=True))
    audio = np.concatenate(pieces)
    events.append(Ended(at_ms=len(audio) / PER_MS, reason=EndReason.CALLER_DONE))
    info = store.CallInfo(id="test", started=datetime.now(UTC), scenario=scenario_with({}))
    folder = store.new_call(store.new_run(tmp_path_factory.mktemp("runs")), info)
    save(audio, folder / store.AUDIO_FILE)
    save(audio[:, 0], folder / store.CLEAN_FILE)
    (folder / store.EVENTS_FILE).write_text("".join(f"{event.model_dump_json()}\n" for event in events))
    call = store.read_call(folder)
    analysis, spoken = measure_call(call, TRANSCRIBER, None), [clip for reply in replies for clip in reply]

    def scored(voice, **keys):
        return score_call(call, scenario_with(voice, **keys), analysis, transcriber=TRANSCRIBER)

    words, length = sum(len(clip.text.split()) for clip in spoken), sum(len(clip.samples) for clip in spoken)
    return SimpleNamespace(call=call, scored=scored, wpm=words * 60 * MODEL_RATE / (length + 400 * PER_MS))


@pytest.fixture
def listener(monkeypatch):
    monkeypatch.setenv("VOICEPLAY_JUDGE_CACHE", "0")
    with threaded_openai(judge=lambda asked: {"score": 0.75, "reason": "It is plain."}) as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        yield mock


def heard_by(asked):
    parts = [part["input_audio"]["data"] for part in asked.body["messages"][1]["content"] if "input_audio" in part]
    return [soundfile.read(io.BytesIO(base64.b64decode(data)))[0] for data in parts]


def test_pitch_is_found_even_where_the_line_cuts_off_the_fundamental():
    for semitones in np.random.default_rng(1).uniform(-6, 22, 20):
        found = pitch_st(telephone_band(vowel(np.full(MODEL_RATE // 2, semitones))))
        assert np.isfinite(found).mean() > 0.7 and np.nanmedian(found) == pytest.approx(semitones, abs=0.15)


@pytest.mark.parametrize("proxy", [expressiveness, humanness])
def test_sound_with_no_voice_in_it_gets_no_score(proxy):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * MODEL_RATE).astype(np.float32)
    for sounds in ([], [silence(0)], [silence(MODEL_RATE)], [noise]):
        with pytest.raises(UnmeasuredError):
            proxy(sounds)


def test_a_lively_voice_ranks_over_a_monotone_and_two_monotones_make_no_melody():
    flat, plain, lively = (expressiveness([melody(swing)])[0] for swing in (0, 1, 4))
    assert flat < 0.05 < plain < 0.4 < lively
    assert expressiveness([melody(0), vowel(np.full(2 * MODEL_RATE, 14.0))])[0] < 0.05


def test_piper_ranks_over_a_formant_synthesizer_at_any_level_and_on_a_telephone(clips):
    for voice in (clips[:20], clips[20:]):
        phrases = [clip.samples for clip in voice]
        score = humanness(phrases)[0]
        assert humanness([melody(2)])[0] < 0.4 < score < 0.8
        assert humanness([phrase / 30 for phrase in phrases])[0] == pytest.approx(score, abs=0.02)
        assert humanness([TelephoneCodec(MODEL_RATE)(phrase) for phrase in phrases])[0] == pytest.approx(score, abs=0.1)


def test_a_sound_call_passes_on_the_proxies_which_are_named_so(talk, listener):
    result = talk.scored([*BY_EAR, {"speaking_rate": "80..300"}, "key_entities"], facts={"order": "567386"})
    assert [check.reason for check in result.checks if check.status != "pass"] == []
    assert result.verdict == "pass"
    assert [result.voice[name].method for name in BY_EAR] == ["signal proxy"] * 4 + ["text proxy"]
    assert result.voice["speaking_rate"].value == pytest.approx(talk.wpm, rel=0.12)
    assert (result.entities[0].spoken, result.entities[0].heard) == (True, True)
    assert listener.requests == []


def test_a_missed_mark_fails_the_call_unless_it_is_not_required(talk):
    result = talk.scored({"speaking_rate": "40..80", "language_accuracy": "de", "expressiveness": "0.99"})
    assert [check.status for check in result.checks if check.kind == "voice"] == ["fail"] * 3
    assert result.verdict == "fail" and "en 100%" in result.voice["language_accuracy"].detail
    assert talk.scored({"speaking_rate": {"min_wpm": 40, "max_wpm": 80, "required": False}}).verdict == "pass"
    assert talk.scored({"language_accuracy": "xx"}).verdict == "inconclusive"


def test_with_no_transcript_only_the_sound_is_scored(talk):
    scenario = scenario_with([*BY_EAR[:4], "speaking_rate", "backchannel_naturalness"])
    result = score_call(talk.call, scenario, measure_call(talk.call, None, scenario))
    assert [name for name, score in result.voice.items() if score.value is not None] == ["expressiveness", "humanness"]
    assert result.verdict == "inconclusive"


async def test_the_score_command_holds_a_recording_to_a_scenarios_voice_checks(talk, tmp_path):
    (tmp_path / "checks.yaml").write_text("goal: Ask.\nvoice: {humanness: 0.4, expressiveness: 0.99}\n")
    recording = shutil.copy(talk.call.folder / store.AUDIO_FILE, tmp_path)
    outcome = await finish(await start(tmp_path, "score", recording, "--scenario", "checks.yaml", "--timing-only"))
    statuses = {check["name"]: check["status"] for check in outcome.call["checks"] if check["kind"] == "voice"}
    assert (outcome.exit_code, statuses) == (1, {"expressiveness": "fail", "humanness": "pass"})


def test_each_evaluator_asks_its_own_model_about_the_agents_speech(talk, listener):
    result = talk.scored({name: {"min_score": 0.7, "model": {"provider": "openai", "model": name}} for name in BY_EAR})
    assert result.verdict == "pass" and result.judge_usage.requests == len(BY_EAR)
    assert {name: (one.value, one.method) for name, one in result.voice.items()} == {n: (0.75, n) for n in BY_EAR}
    asked = {one.body["model"]: one for one in listener.asked}
    lengths = [u.end_ms - u.start_ms + 100 for u in result.utterances if u.speaker == "agent"]
    assert [len(clip) / PER_MS for clip in heard_by(asked["humanness"])] == pytest.approx(lengths, abs=1)
    assert "Thanks for calling" in asked["pronunciation_accuracy"].body["messages"][1]["content"][0]["text"]
    assert heard_by(asked["transcription_correctness"]) == []


@pytest.mark.parametrize(
    ("reply", "status"),
    [({"score": 0.1}, "fail"), ({"score": None}, "unmeasured"), ({"score": 7}, "error"), (None, "error")],
)
def test_a_model_that_is_unsure_or_broken_gives_no_verdict(talk, listener, reply, status):
    listener.judge = lambda asked: reply or web.json_response({"error": {"message": "No such model"}}, status=404)
    result = talk.scored({"humanness": {"model": {"provider": "openai"}}})
    assert [check.status for check in result.checks if check.kind == "voice"] == [status]
    assert result.verdict == ("fail" if status == "fail" else "inconclusive")


def test_all_of_a_long_call_is_sent_and_weighed_by_its_length(listener, tmp_path):
    save(np.zeros((101 * MODEL_RATE, 2)), tmp_path / "call.wav")
    utterances = [Utterance(speaker="agent", start_ms=n * 25_000, end_ms=n * 25_000 + 24_000) for n in range(4)]
    analysis = Analysis(duration_ms=101_000, utterances=utterances, metrics={})
    listener.judge = lambda asked: {"score": int(len(heard_by(asked)) > 1)}
    scenario = scenario_with({"humanness": {"model": {"provider": "openai"}}})
    found = evaluate_voice(scenario, analysis, tmp_path / "call.wav", None, Usage())
    assert [len(heard_by(asked)) for asked in listener.asked] == [3, 1]
    assert found.scores["humanness"].value == 0.75


def test_a_backchannel_belongs_in_a_pause(clips, listener, tmp_path):
    first, second, okay = clips[0].samples, clips[7].samples, clips[25].samples
    caller = np.concatenate([silence(MODEL_RATE), first, silence(700 * PER_MS), second, silence(3 * MODEL_RATE)])
    pause_ms, end_ms = 1000 + len(first) / PER_MS, len(caller) / PER_MS - 3000

    def status(*starts_ms, text="Okay.", **settings):
        agent = silence(len(caller))
        for at in starts_ms:
            agent[round(at * PER_MS) :][: len(okay)] = okay
        save(np.stack([caller, agent], axis=1) / 2, tmp_path / "call.wav")
        utterances = [Utterance(speaker="agent", start_ms=at, end_ms=at + 450, text=text) for at in starts_ms]
        analysis = Analysis(duration_ms=len(caller) / PER_MS, utterances=utterances, metrics={}, transcribed=True)
        scenario = scenario_with({"backchannel_naturalness": settings})
        return evaluate_voice(scenario, analysis, tmp_path / "call.wav", None, Usage()).checks[0].status

    assert status(pause_ms + 100) == "pass"
    assert status(pause_ms + 750) == "fail"
    assert status(pause_ms - 200, pause_ms + 400) == "fail"
    assert status(end_ms + 500) == status(pause_ms + 100, text="Which order?") == "unmeasured"
    assert status(pause_ms + 750, model={"provider": "openai"}) == "pass"
    assert len(heard_by(listener.asked[0])) == 1
