"""A persona's voice, words and behaviour."""

import json
import random
import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks.personas import SENTENCES, acoustics, error_counts, spoken, wer
from tests.mock_openai import mock_openai
from voiceplay.analysis.results import Utterance
from voiceplay.analysis.text import measure_text
from voiceplay.analysis.words import normalize
from voiceplay.audio.samples import MODEL_RATE
from voiceplay.caller.behaviour import PersonaUser
from voiceplay.caller.brief import Turn, brief_of
from voiceplay.caller.disfluency import disfluent, without_slips
from voiceplay.caller.facts import Knowledge
from voiceplay.caller.speech import Mouth
from voiceplay.errors import InputError, ModelError
from voiceplay.models import piper
from voiceplay.models.loading import ModelPool, fetch_models
from voiceplay.models.pronunciation import pronounced
from voiceplay.models.vad import sound_in
from voiceplay.record.events import Ended
from voiceplay.record.store import CallInfo, StoredCall
from voiceplay.scoring.verdict import score_call
from voiceplay.spec.accents import SIMULATED
from voiceplay.spec.casting import caller_notes, cast, check_voice
from voiceplay.spec.library import BUILTIN
from voiceplay.spec.persona import Disfluency, Persona
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.settings import Overrides, load_plan

pytestmark = pytest.mark.usefixtures("project")
PHONEMES = "aɪ θˈɪŋk ðə stjˈuːdənt hˈæz θɹˈiː vˈɛɹi ˈəʊld pˈeɪpəz wˈɜːkɪŋ ɪn ðə hˈaʊs."  # noqa: RUF001


def planned(*assignments, pipeline=None, **keys):
    plan = load_plan({"script": ["Hello."]} | keys, Overrides(pipeline=pipeline, assignments=assignments))
    return plan.settings.pipeline, plan.scenario


def notes(*assignments, spoken=True, **keys):
    return " ".join(caller_notes(*planned(*assignments, **keys), spoken=spoken))


@pytest.fixture
async def pool():
    async with AsyncExitStack() as stack:
        yield ModelPool(stack)


def test_every_built_in_persona_has_a_voice_and_survives_a_record():
    names = [file.stem for file in (BUILTIN / "personas").glob("*.yaml")]
    assert len(names) >= 10
    for name in names:
        pipeline, scenario = planned(persona=name)
        check_voice(pipeline, scenario)
        assert Scenario.model_validate_json(scenario.model_dump_json()) == scenario


def test_flags_set_an_accent_and_its_strength():
    assert "Indian accent is simulated by rules, at strength 0.7" in notes("persona.accent=indian")
    assert "at strength 0.5" in notes("persona.accent.strength=0.5", persona={"accent": "german"})
    assert planned("persona.accent=none", "persona.accent.strength=1", persona="learner")[1].persona.accent is None
    assert "at strength 0.5" in notes("persona.accent.strength=0.5", "persona.accent=german")
    assert notes() == ""


@pytest.mark.parametrize(
    ("persona", "said"),
    [
        ({"accent": "korean"}, "real speaker's: en_US-l2arctic-medium was trained on speaker HKK"),
        ({"accent": {"name": "scottish", "source": "real"}}, "en_GB-vctk-medium was trained on speaker p234"),
        ({"accent": "mandarin", "voice": "en_US-l2arctic-medium"}, "speaker BWC"),
        ({"language": "de-AT", "mumbling": 1, "disfluency": 1}, "thorsten.*cannot slur.*English only"),
        ({"voice_from": {"provider": "openai"}, "accent": "french"}, "simulated: .* not checked"),
        (
            {"voice_from": {"provider": "cartesia", "voice": "x"}, "accent": {"name": "Nigerian", "source": "real"}},
            "Nigerian accent is the voice's own",
        ),
        ({"behaviour": {"holds_back": 1}}, "behaviour did not apply"),
    ],
)
def test_the_report_says_how_the_voice_was_made(persona, said):
    assert re.search(said, notes(persona=persona))


def test_a_call_in_text_needs_no_voice():
    assert notes(persona={"language": "sw", "emotion": "sad"}, spoken=False).endswith("had no emotion.")


@pytest.mark.parametrize(
    ("persona", "cause"),
    [
        ({"accent": "indain"}, "Did you mean 'indian'"),
        ({"accent": {"strength": 1}}, "needs a `name`"),
        ({"emotion": "livid"}, "no emotion named"),
        ({"language": "sw"}, "does not speak the language 'sw'"),
        ({"language": "de", "voice": "en_US-john-medium"}, "does not speak"),
        ({"language": "de", "accent": "french"}, "one of English"),
        ({"accent": {"name": "german", "source": "real"}}, "cannot give a real 'german'"),
        ({"accent": "korean", "voice": "en_US-john-medium"}, "cannot give"),
        ({"accent": "indian", "voice_from": {"provider": "cartesia"}}, "cannot be given"),
        ({"voice_from": {"provider": "openai", "base_url": "http://me:pw@127.0.0.1/v1"}}, "no login"),
    ],
)
def test_what_no_voice_can_give_is_refused(persona, cause):
    with pytest.raises(InputError, match=cause):
        check_voice(*planned(persona=persona))


def test_a_voice_that_will_not_download_or_lacks_the_speaker_is_bad_input(monkeypatch):
    with pytest.raises(InputError, match="no speaker 'p234'"):
        fetch_models(Pipeline(), Persona(voice="en_US-john-medium#p234"))

    def offline(voice):
        raise ModelError("Could not download it.")

    monkeypatch.setattr(piper, "fetch_voice", offline)
    with pytest.raises(InputError, match="No voice here can give the accent 'welsh'"):
        piper.fetch_cast(cast(Pipeline(), Persona(accent="welsh")))


@pytest.mark.parametrize("name", SIMULATED)
def test_a_stronger_accent_changes_the_same_words_and_more(name):
    def changed(strength):
        pairs = zip(PHONEMES.split(), pronounced(PHONEMES, SIMULATED[name], strength).split(), strict=True)
        return {place for place, (plain, said) in enumerate(pairs) if plain != said}

    assert set() == changed(0) < changed(0.4) < changed(1)


async def test_accent_emotion_pace_and_mumbling_reach_the_audio(pool):
    texts = SENTENCES[:2]
    plain, angry, sad, fast, mumbled = [
        acoustics(await spoken(pool, texts, **keys))
        for keys in ({}, {"emotion": "angry"}, {"emotion": "sad"}, {"pace": 1.6}, {"mumbling": 1})
    ]
    assert sad["pitch_st"] + 0.7 < plain["pitch_st"] < angry["pitch_st"] - 1
    assert sad["range_st"] < 0.8 * plain["range_st"]
    assert fast["seconds"] * 1.1 < plain["seconds"] < sad["seconds"] / 1.1
    assert mumbled["treble_db"] + 10 < plain["treble_db"] < angry["treble_db"] - 3
    accented = await spoken(pool, texts, accent={"name": "japanese", "strength": 1})
    assert wer(error_counts(texts, accented)) > wer(error_counts(texts, await spoken(pool, texts))) + 10


async def test_a_number_is_paused_for_as_long_as_asked_and_the_clip_has_the_words_played(pool):
    persona = Persona(disfluency={"number_pauses": 1, "corrections": 1, "pause_ms": 900})
    clip = await Mouth(await pool.voice(Pipeline(), persona), MODEL_RATE, [], persona, 1).clip("It is 47129.")
    assert re.fullmatch(r"It is 4 7 [02-9], sorry, I mean 4 7 1, 2 9\.", clip.text)
    spans = sound_in(clip.samples)
    gaps = [later.start - earlier.end for earlier, later in zip(spans, spans[1:], strict=False)]  # noqa: RUF007
    assert max(gaps) / MODEL_RATE == pytest.approx(0.9, abs=0.08)


def test_disfluency_is_seeded_and_never_loses_or_invents_a_fact():
    draws, text = random.Random(0), "I need it by Friday, please. My order number is 47129, and I paid 30 dollars."
    knowledge = Knowledge(brief_of(Scenario(name="n", goal=text)), [])
    takes = set()
    for seed in range(200):
        rates = Disfluency(**{key: draws.random() for key in ("fillers", "restarts", "corrections", "number_pauses")})
        said = " ".join(disfluent(text, rates, seed))
        assert said == " ".join(disfluent(text, rates, seed))
        assert knowledge.invention(without_slips(said)) is None
        words = iter(normalize(said))
        assert all(word in words for word in normalize(text))
        takes.add(said)
    assert len(takes) > 50
    assert disfluent("Mm-hm.", Disfluency.model_validate({"fillers": 1, "restarts": 1}), 0) == ["Mm-hm."]


async def test_recordings_say_what_was_recorded_and_nothing_else(project, pool):
    (project / "mine").mkdir()
    for name, length in (("it's", 100), ("a", 200), ("b", 400)):
        soundfile.write(project / "mine" / f"{name}.wav", np.full(length, 0.1), MODEL_RATE)
    (project / "mine/a.txt").write_text("Four")
    (project / "mine/manifest.jsonl").write_text(json.dumps({"file": "b.wav", "text": "seven"}))
    persona = {"recordings": "mine", "accent": "greek", "emotion": "sad"}
    pipeline, scenario = planned(persona=persona)
    assert len(await (await pool.voice(pipeline, scenario.persona)).speak("It's 474.", MODEL_RATE)) == 900
    assert "cannot change its emotion" in notes(persona=persona)
    with pytest.raises(InputError, match="no recording says 'hello'"):
        check_voice(pipeline, scenario)


async def test_a_persona_brings_its_own_provider_which_is_asked_for_the_accent(pool, monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEPLAY_CACHE", str(tmp_path))
    async with mock_openai(speak=lambda text: np.full(2400, 0.1)) as mock:
        persona = Persona(voice_from={"provider": "openai", "base_url": mock.url}, accent="french")
        await (await pool.voice(Pipeline(), persona)).speak("Hello.", MODEL_RATE)
    assert mock.requests[0].body["instructions"] == "Speak with a clear French accent."


class Obliging:
    """Says its goal, or the order number if it knows it and is asked."""

    async def stream(self, messages, **_):
        brief = messages[0].content
        is_asked = "order number" in messages[-1].content and "47129" in brief
        yield "It is 47129." if is_asked else f"I want to {re.search('Your goal: (.*)', brief)[1]}"


async def said(behaviour, *agent_turns):
    keys = {"goal": "get a refund.", "facts": {"order_number": "47129"}, "persona": {"behaviour": behaviour}}
    user, history = PersonaUser(Scenario(name="n", **keys), Obliging(), 0, aloud=False), []
    for heard in agent_turns:
        history.append(Turn("agent", heard))
        history.append(Turn("caller", " ".join([clause.text async for clause in user.reply(history)])))
    return [turn.text for turn in history[1::2]]


async def test_a_detail_is_held_back_once_and_then_given():
    asked = "How can I help?", "What is your order number?", "I need it. What is your order number?"
    assert (await said({"holds_back": 1}, *asked))[1:] == ["Why do you need that?", "It is 47129."]
    assert (await said({}, *asked))[1] == "It is 47129."


@pytest.mark.parametrize(("after", "second"), [(1, "I see."), (5, "Done. Is there anything else I can help with?")])
async def test_the_intent_changes_once_and_before_the_call_ends(after, second):
    turns = await said({"changes_intent": {"to": "cancel it.", "after_turns": after}}, "Hello?", second, "I see.")
    changed = "Actually, I've changed my mind. I want to cancel it."
    assert turns == ["I want to get a refund.", changed, "I want to cancel it."]


@pytest.mark.parametrize(("persona", "verdict"), [({"disfluency": {"corrections": 1}}, "pass"), ({}, "inconclusive")])
def test_a_planned_slip_is_no_fault_of_the_testers_and_the_result_has_the_notes(persona, verdict):
    keys = {"facts": {"order": "47129"}, "expect": [{"says": "found"}], "persona": persona | {"accent": "indian"}}
    scenario = Scenario(name="n", goal="Ask.", **keys)
    lines = [
        Utterance(speaker=speaker, start_ms=n * 1000, end_ms=n * 1000 + 500, text=text, said=text)
        for n, (speaker, text) in enumerate([("caller", "It is 4 7 3, sorry, I mean 4 7 1 2 9."), ("agent", "Found.")])
    ]
    info = CallInfo(id="n", started=datetime.now(UTC), scenario=scenario)
    analysis = measure_text([]).model_copy(update={"utterances": lines})
    result = score_call(StoredCall(Path("n"), info, [Ended(at_ms=0, reason="caller_done")]), scenario, analysis)
    assert result.verdict == verdict
    assert result.caller_notes == ["The Indian accent is simulated by rules, at strength 0.7."]
