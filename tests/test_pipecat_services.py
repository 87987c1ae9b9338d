"""Pipecat's own service classes as the caller's models, against loopback mocks."""

import asyncio
import base64
import json
from contextlib import AsyncExitStack

import numpy as np
import pytest
from aiohttp import web
from websockets.asyncio.server import serve

from tests.mock_openai import SPEECH_RATE, mock_openai
from voiceplay.audio.samples import to_pcm
from voiceplay.errors import InputError, ModelError
from voiceplay.models import speech_cache
from voiceplay.models.loading import ModelPool, fetch_language_model
from voiceplay.models.protocols import Message
from voiceplay.spec.persona import Persona
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.settings import Overrides, load_settings

KEY = "sk-test-abcdefghijklmnop"
TONE = np.sin(np.arange(SPEECH_RATE, dtype=np.float32) / 10) / 2


@pytest.fixture
async def pool(monkeypatch, project):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setattr(speech_cache, "cache_dir", lambda: project)
    async with AsyncExitStack() as stack:
        yield ModelPool(stack)


def pipeline_of(project, **services):
    (project / "p.yaml").write_text("".join(f"{kind}: {{{keys}}}\n" for kind, keys in services.items()))
    return load_settings(Overrides(pipeline="p.yaml")).pipeline


def through(project, mock):
    at = f"base_url: '{mock.url}', api_key_env: MY_KEY"
    return pipeline_of(
        project,
        llm=f"provider: OpenAILLMService, model: small, options: {{max_tokens: 50}}, {at}",
        tts=f"provider: pipecat.services.openai.tts.OpenAITTSService, voice: nova, {at}",
        stt=f"provider: OpenAISTTService, {at}",
    )


async def think(llm):
    return "".join([piece async for piece in llm.stream([Message("user", "Hello?")], seed=7, temperature=0.5)])


async def test_pipecat_services_think_speak_and_listen(project, pool):
    canned = {"speak": lambda text: TONE, "hear": lambda speech: " Good morning. ", "replies": ["I want a refund."]}
    async with mock_openai(key=KEY, **canned) as mock:
        pipeline = through(project, mock)
        models = await pool.for_caller(pipeline, Persona(language="de", pace=2), thinks=True)
        dropped = models.llm.stream([Message("user", "Hi")], seed=1, temperature=0)
        assert await anext(dropped) == "I"
        await dropped.aclose()
        assert await asyncio.gather(think(models.llm), think(models.llm)) == ["I want a refund."] * 2
        assert len(await models.voice.speak("Hello.", 16_000)) == pytest.approx(8000, abs=20)
        assert await models.ear.hear(TONE) == "Good morning."
    *_, chat, speech, transcription = (request.body for request in mock.requests)
    assert (chat["model"], chat["seed"], chat["max_tokens"]) == ("small", 7, 50)
    assert (speech["voice"], transcription["language"]) == ("nova", "de")
    assert KEY not in pipeline.model_dump_json()
    assert Pipeline.model_validate_json(pipeline.model_dump_json()) == pipeline


@pytest.mark.parametrize("status", [400, 401])
async def test_a_failure_is_explained_without_the_key(project, pool, status):
    async def refuse(request):
        return web.json_response({"error": {"message": f"No good: {KEY}"}}, status=status)

    async with mock_openai(fault=refuse) as mock:
        models = await pool.for_caller(through(project, mock), Persona(), thinks=True)
        for request in (
            lambda: think(models.llm),
            lambda: models.voice.speak("Hi.", 8000),
            lambda: models.ear.hear(TONE),
        ):
            with pytest.raises(ModelError, match=r"Service failed: .*(No good|refused)") as raised:
                await request()
            assert "sk-" not in str(raised.value)


async def test_streaming_services_work_over_their_sockets(project, pool):
    async def cartesia(socket):
        async for message in socket:
            if message == "finalize":
                for text in ("Good", "morning."):
                    await socket.send(json.dumps({"type": "transcript", "text": text, "is_final": True}))
            elif "tts" in socket.request.path and (asked := json.loads(message)).get("transcript"):
                for reply in ({"type": "chunk", "data": base64.b64encode(to_pcm(TONE)).decode()}, {"type": "done"}):
                    await socket.send(json.dumps(reply | {"context_id": asked["context_id"]}))

    async with serve(cartesia, "127.0.0.1", 0) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        pipeline = pipeline_of(
            project,
            tts=f"provider: cartesia, voice: v, api_key_env: MY_KEY, options: {{url: '{url}/tts'}}",
            stt=f"provider: cartesia, api_key_env: MY_KEY, options: {{base_url: '{url}'}}",
        )
        models = await pool.for_caller(pipeline, Persona(), thinks=False)
        assert [len(await models.voice.speak(text, 16_000)) for text in ("One.", "Two.")] == [16_000] * 2
        assert await models.ear.hear(TONE) == "Good morning."


async def test_the_usual_key_never_goes_to_another_address(project, pool, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    async with mock_openai() as mock:
        pipeline = pipeline_of(project, llm=f"provider: OpenAILLMService, base_url: '{mock.url}'")
        await think(await pool.language_model(pipeline, thinks=True))
    assert KEY not in str(mock.requests)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("provider: os.system", "p.yaml:1.*no Pipecat LLM service"),
        ("provider: pipecat.services.openai.tts.OpenAITTSService", "no Pipecat LLM service"),
        ("provider: grq", "Did you mean 'groq'"),
        ("provider: groq, options: {api_key: hunter2hunter2}", "would be stored"),
        ("provider: groq, options: {url: 'https://127.0.0.1/?k=hunter2hunter2'}", "would be stored"),
        ("provider: embedded, options: {top_p: 1}", "need a Pipecat service"),
        ("provider: cerebras, api_key_env: NOT_SET_ANYWHERE", "needs NOT_SET_ANYWHERE"),
        ("provider: ollama, options: {top_pp: 1}", "Did you mean 'top_p'"),
    ],
)
def test_a_bad_service_is_refused_before_any_call(project, keys, cause):
    with pytest.raises(InputError, match=cause) as raised:
        fetch_language_model(pipeline_of(project, llm=keys))
    assert "hunter2" not in str(raised.value)
