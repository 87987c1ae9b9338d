"""Hosted models, against a loopback mock of the OpenAI API."""

import socket
from contextlib import AsyncExitStack

import numpy as np
import pytest
from aiohttp import web

from tests.mock_openai import SPEECH_RATE, mock_openai
from voiceplay.errors import InputError, ModelError
from voiceplay.models import hosted, speech_cache
from voiceplay.models.loading import ModelPool
from voiceplay.models.protocols import Message
from voiceplay.spec.persona import Persona
from voiceplay.spec.pipeline import Llm
from voiceplay.spec.settings import Overrides, load_settings

KEY = "sk-test-abcdefghijklmnop"
TONE = np.sin(np.arange(SPEECH_RATE, dtype=np.float32) / 10) / 2
CANNED = {"speak": lambda text: TONE, "hear": lambda speech: " Good morning. "}


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(speech_cache, "cache_dir", lambda: tmp_path)


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def mock(monkeypatch):
    async with mock_openai(key=KEY, replies=["I want a refund."], **CANNED) as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        yield mock


async def start(stack, name="openai", *assignments, **persona):
    pipeline = load_settings(Overrides(pipeline=name, assignments=assignments)).pipeline
    return await ModelPool(stack).for_caller(pipeline, Persona(**persona), thinks=True)


async def think(models):
    return [piece async for piece in models.llm.stream([Message("user", "Hello?")], seed=7, temperature=0.5)]


async def speak(models):
    return await models.voice.speak("Hello.", 16_000)


async def hear(models):
    return await models.ear.hear(TONE)


async def test_the_openai_pipeline_thinks_speaks_and_listens(mock, stack):
    models = await start(stack, pace=1.25, voice="nova", language="pt-BR")
    assert await think(models) == ["I", " want", " a", " refund."]
    assert len(await speak(models)) == 16_000
    assert await hear(models) == "Good morning."
    chat, speech, transcription = (request.body for request in mock.requests)
    assert (chat["seed"], chat["messages"]) == (7, [{"role": "user", "content": "Hello?"}])
    assert (speech["voice"], speech["speed"], transcription["language"]) == ("nova", 1.25, "pt")


async def test_real_speech_survives_the_trip_out_and_back(stack, monkeypatch):
    async with mock_openai() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        models = await start(stack)
        heard = await models.ear.hear(await models.voice.speak("Hello, I would like to check my order.", 16_000))
    assert "would like" in heard


async def test_a_line_is_bought_once(mock, stack):
    assert np.array_equal(await speak(await start(stack)), await speak(await start(stack)))
    assert len(mock.requests) == 1


async def test_the_ollama_pipeline_sends_nothing_of_the_openai_account(mock, stack, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}\nauthorization: Bearer {KEY}")
    async with mock_openai(replies=["Hi."]) as ollama:
        models = await start(stack, "ollama", f"pipeline.llm.base_url={ollama.url}")
        assert await think(models) == ["Hi."]
    assert ollama.requests[0].body["model"] == "llama3.2"
    assert KEY not in repr(ollama.requests)
    assert not mock.requests


async def test_a_service_gets_the_key_that_it_names(mock, stack, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-key\n")
    async with mock_openai(key="other-key") as other:
        own = (f"pipeline.llm.base_url={other.url}", "pipeline.llm.api_key_env=OTHER_KEY")
        assert await think(await start(stack, "openai", *own))


@pytest.mark.parametrize(
    ("name", "value"),
    [("OPENAI_API_KEY", ""), ("OPENAI_API_KEY", "sk-\u201csecret"), ("OPENAI_BASE_URL", "secret:port")],
)
def test_a_bad_variable_is_named_and_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name) as error:
        hosted.new_client(Llm(provider="openai"))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("use", [think, speak, hear])
async def test_a_refused_key_is_one_line_without_the_key(mock, stack, use):
    mock.key = "another"
    with pytest.raises(ModelError, match="the key was refused") as error:
        await use(await start(stack))
    assert "sk-" not in str(error.value)
    assert "\n" not in str(error.value)


async def test_a_dead_endpoint_is_one_line_without_its_password(stack, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://user:hunter2@{place}")
        with pytest.raises(ModelError, match=f"http://{place}/ failed: Connection error"):
            await think(await start(stack))


@pytest.mark.parametrize("use", [think, speak, hear])
@pytest.mark.parametrize(("status", "kind"), [(200, "text/html"), (200, "application/json"), (404, "text/html")])
async def test_a_web_page_in_place_of_the_api_is_one_short_line(mock, stack, use, status, kind):
    async def page(request):
        return web.Response(text=f"<html>\n{KEY}\n" + "<p>Hello</p>\n" * 500, status=status, content_type=kind)

    mock.fault = page
    with pytest.raises(ModelError) as error:
        await use(await start(stack))
    assert KEY not in str(error.value)
    assert "\n" not in str(error.value)
    assert len(str(error.value)) < 400


async def test_a_stream_that_breaks_off_is_an_error(mock, stack):
    async def break_off(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b'data: {"choices": [{"delta": {"content": "I"}}]}\n\n')
        request.transport.close()
        return response

    mock.fault = break_off
    with pytest.raises(ModelError):
        await think(await start(stack))


async def test_silence_from_a_voice_is_an_error(mock, stack):
    mock.speak = lambda text: TONE * 0
    with pytest.raises(ModelError, match="no sound"):
        await speak(await start(stack))
