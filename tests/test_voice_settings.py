"""The `voice` key of a scenario."""

import pytest

from voiceplay.errors import InputError
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.settings import Overrides, load_plan, revise


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "call.yaml").write_text(f"goal: Ask.\n{text}\n")
        return load_plan(tmp_path / "call.yaml", Overrides()).scenario

    return loaded


def test_each_way_of_writing_an_evaluator(load):
    voice = load(
        """facts: {Order number: 47129}
voice:
  Speaking rate: 120..200
  language_accuracy: [en, pt-BR]
  pronunciation_accuracy:
  expressiveness: 0.7
  humanness: off
  backchannel_naturalness: {required: false, model: {provider: openai}}
  key_entities: order_number"""
    ).voice
    assert (voice.speaking_rate.min_wpm, voice.speaking_rate.max_wpm) == (120, 200)
    assert voice.language_accuracy.expected_languages == ["en", "pt_br"]
    assert (voice.pronunciation_accuracy.min_score, voice.expressiveness.min_score) == (0.9, 0.7)
    assert [model.model for model in voice.judge_models()] == ["gpt-audio"]
    assert voice.key_entities.facts == ["order_number"]
    assert "humanness" not in voice.chosen()
    assert list(load("voice: [humanness, speaking_rate: [90, 150]]").voice.chosen()) == ["speaking_rate", "humanness"]


def test_a_stored_scenario_has_the_same_evaluators_and_no_secret(load):
    model = "{provider: openai, base_url: 'http://me:hunter2@localhost:1/v1'}"
    scenario = load(f"voice: {{speaking_rate: , humanness: {{model: {model}}}}}").public()
    stored = scenario.model_dump_json()
    assert "hunter2" not in stored
    assert Scenario.model_validate_json(stored) == scenario
    revised = revise(scenario, Overrides(assignments=["voice.humanness=off", "voice.expressiveness=0.2"]))
    assert list(revised.voice.chosen()) == ["speaking_rate", "expressiveness"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("voice: humaness", r"call.yaml:2.*Did you mean 'humanness'"),
        ("voice: en_US-john-medium", r"call.yaml:2.*persona.voice"),
        ("voice: {speaking_rate: 200..120}", r"call.yaml:2.*below min_wpm"),
        ("voice: {speaking_rate: fast}", r"call.yaml:2.*such as 120..200"),
        ("voice: {humanness: 40}", r"call.yaml:2.*less than or equal to 1"),
        ("voice: {language_accuracy: English}", r"call.yaml:2.*not a language code"),
        ("voice: {humanness: {model: gpt-audio}}", r"call.yaml:2.*provider: openai"),
        ("voice: {speaking_rate: {model: {provider: openai}}}", r"call.yaml:2.*unknown key 'model'"),
        ("voice: [[humanness]]", r"call.yaml:2.*list evaluators by name"),
        ("voice: key_entities", r"call.yaml.*needs `facts` with labels"),
        ("facts: It is 47129.\nvoice: key_entities", r"call.yaml.*needs `facts` with labels"),
        ("facts: {zip: 02134}\nvoice: {key_entities: zipp}", r"call.yaml:3.*Did you mean 'zip'"),
    ],
)
def test_a_mistake_is_explained_at_its_line(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
