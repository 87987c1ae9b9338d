"""Which setting wins, how names are found, and how secrets stay out of files."""

from pathlib import Path

import pytest

from voiceplay.errors import InputError
from voiceplay.spec.agent import Agent
from voiceplay.spec.settings import Overrides, load_plan


@pytest.fixture(autouse=True)
def _empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("AGENT", "PIPELINE", "OUT", "SEED"):
        monkeypatch.delenv(f"VOICEPLAY_{name}", raising=False)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def plan(text="", *assignments, **flags):
    write("suite/s.yaml", f"goal: x\n{text}")
    return load_plan("suite/s.yaml", Overrides(assignments=assignments, **flags))


def test_each_layer_beats_the_one_beneath(monkeypatch):
    assert plan().settings.seed == 0
    write("voiceplay.yaml", "seed: 1")
    assert plan().settings.seed == 1
    write("suite/voiceplay.yaml", "seed: 2")
    assert plan().settings.seed == 2
    assert plan("seed: 3").settings.seed == 3
    monkeypatch.setenv("VOICEPLAY_SEED", "4")
    assert plan("seed: 3").settings.seed == 4
    assert plan("seed: 3", seed=0).settings.seed == 0
    assert plan("seed: 3", "seed=6", seed=5).settings.seed == 6


def test_no_agent_is_assumed():
    assert plan().scenario.agent.address is None


def test_the_store_is_beside_the_file_that_names_it():
    write("suite/voiceplay.yaml", "out: calls")
    assert plan().settings.out.resolve() == Path("suite/calls").resolve()


def test_set_changes_one_key_and_keeps_its_neighbours():
    changes = ("noise.snr_db=-5", "Persona.Pace=0.8", "facts.zip=02134", "tags=[a, b]", "goal=Say: a=b")
    scenario = plan("noise: cafe\npersona: patient\nfacts: {name: Sam}", *changes).scenario
    assert (scenario.noise.clip.stem, scenario.noise.snr_db) == ("cafe", -5)
    assert (scenario.persona.identity, scenario.persona.pace) == ("A long-time customer", 0.8)
    assert (scenario.facts, scenario.tags, scenario.goal) == ({"name": "Sam", "zip": "02134"}, ["a", "b"], "Say: a=b")


def test_null_takes_a_setting_away():
    write("voiceplay.yaml", "noise: cafe\nthresholds: {response_ms: p95 < 1, stop_ms: max < 1}")
    scenario = plan("noise:", "thresholds.stop_ms=null").scenario
    assert (scenario.noise, list(scenario.thresholds)) == (None, ["response_ms"])


def test_a_named_persona_replaces_the_whole_one_beneath():
    assert plan("persona: aggressive", "persona=patient").scenario.persona.pace == 1


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("limits.turnz=3", "--set limits.turnz: limits: unknown key 'turnz'. Did you mean 'turns'?"),
        ("seed=-1", "--set seed: seed: should be greater than or equal to 0"),
        ("tags=[a", "--set tags: "),
        ("=3", "expected key=value"),
        ("agent.headers.Authorization: Bearer SECRET=", "--set agent.headers.Authorization: expected key=value"),
    ],
)
def test_a_bad_assignment_names_its_flag(assignment, message):
    with pytest.raises(InputError) as error:
        plan("", assignment)
    assert message in str(error.value)
    assert "SECRET" not in str(error.value)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("VOICEPLAY_PIPELINE", "olama")
    with pytest.raises(InputError, match=r"VOICEPLAY_PIPELINE: .* Did you mean 'ollama'"):
        plan()


def test_a_users_own_file_hides_a_built_in_name():
    write("personas/Patient.yaml", "identity: Mine")
    assert plan("persona: patient").scenario.persona.identity == "Mine"


def test_a_hosted_provider_does_not_inherit_local_model_names():
    pipeline = plan("pipeline: {llm: {provider: OpenAI}, tts: {provider: openai}}").settings.pipeline
    assert (pipeline.llm.model, pipeline.tts.voice, pipeline.stt.provider) == ("gpt-4.1-mini", "alloy", "whisper")


def test_a_projects_headers_do_not_follow_a_scenario_to_another_agent():
    write("voiceplay.yaml", "agent: {address: 'wss://ours.invalid', headers: {Key: secret}}")
    assert plan().scenario.agent.headers == {"Key": "secret"}
    assert plan("agent: wss://theirs.invalid").scenario.agent.headers == {}


def test_variables_are_filled_only_for_dialling(monkeypatch):
    agent = Agent(address="wss://u:pw@host.invalid:${PORT}/?key=abc", headers={"Authorization": "Bearer ${TOKEN}"})
    monkeypatch.setenv("PORT", "443")
    monkeypatch.delenv("TOKEN", raising=False)
    with pytest.raises(InputError, match=r"\$\{TOKEN\}, which is not set"):
        agent.resolved()
    monkeypatch.setenv("TOKEN", "t0ken")
    assert agent.resolved().headers == {"Authorization": "Bearer t0ken"}
    assert agent.secrets() >= {"pw", "abc", "t0ken"}
    assert agent.public() == Agent(address="wss://host.invalid:${PORT}/")
