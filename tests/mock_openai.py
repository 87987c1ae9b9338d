"""The parts of the OpenAI API that a caller uses, on loopback: streaming chat, speech and transcriptions."""

import asyncio
import io
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import soundfile
from aiohttp import web

from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.models.piper import Piper, fetch_voice
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper

SPEECH_RATE = 24_000
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@cache
def _piper() -> Piper:
    return Piper(fetch_voice("en_US-john-medium"))


@cache
def _whisper() -> Whisper:
    return Whisper(fetch_whisper("openai/whisper-base"), "cpu", 1)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    """With names in lower case."""
    body: dict[str, Any]


@dataclass
class MockOpenAI:
    replies: Sequence[str] = ("Hello, I would like a refund.",)
    """One for each chat request, in order. The last is repeated."""
    key: str | None = None
    """The only key that is accepted. None accepts any."""
    speak: Callable[[str], Samples] = lambda text: _piper().speak(text, SPEECH_RATE)
    hear: Callable[[Samples], str] = lambda speech: _whisper().hear(speech)
    fault: Handler | None = None
    """Answers every request in the mock's place."""
    url: str = ""
    requests: list[Request] = field(default_factory=list)

    def sent_to(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path == path]

    async def handle(self, request: web.Request) -> web.StreamResponse:
        path = request.match_info["path"]
        body = await request.json() if request.content_type == "application/json" else dict(await request.post())
        self.requests.append(Request(path, {name.lower(): value for name, value in request.headers.items()}, body))
        key = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.fault:
            return await self.fault(request)
        if self.key not in (None, key):
            return web.json_response({"error": {"message": f"Incorrect API key: {key[:8]}***{key[-4:]}"}}, status=401)
        if path == "chat/completions":
            return self._chat()
        if path == "audio/speech":
            wav = io.BytesIO()
            soundfile.write(wav, await asyncio.to_thread(self.speak, body["input"]), SPEECH_RATE, format="WAV")
            # OpenAI streams its WAV, so the header gives no lengths.
            data, unknown = wav.getvalue(), b"\xff" * 4
            return web.Response(body=data[:4] + unknown + data[8:40] + unknown + data[44:], content_type="audio/wav")
        if path == "audio/transcriptions":
            speech, rate = soundfile.read(io.BytesIO(body["file"].file.read()), dtype="float32")
            assert rate == MODEL_RATE
            return web.json_response({"text": await asyncio.to_thread(self.hear, speech)})
        raise web.HTTPNotFound

    def _chat(self) -> web.StreamResponse:
        reply = self.replies[min(len(self.sent_to("chat/completions")), len(self.replies)) - 1]
        deltas = [{"role": "assistant"}, *({"content": piece} for piece in re.findall(r"\s*\S+", reply))]
        choices = [[], *([{"index": 0, "delta": delta}] for delta in deltas), [{"index": 0, "finish_reason": "stop"}]]
        events = [*(json.dumps({"object": "chat.completion.chunk", "choices": each}) for each in choices), "[DONE]"]

        async def lines() -> AsyncIterator[bytes]:
            for event in events:
                yield f"data: {event}\n\n".encode()

        return web.Response(body=lines(), content_type="text/event-stream")


@asynccontextmanager
async def mock_openai(**behaviour: Any) -> AsyncIterator[MockOpenAI]:
    """Takes `MockOpenAI`'s fields. Put its `url` in OPENAI_BASE_URL. By default it really speaks and listens."""
    mock = MockOpenAI(**behaviour)
    app = web.Application(client_max_size=25 << 20)
    app.router.add_post("/v1/{path:.*}", mock.handle)
    runner = web.AppRunner(app, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        mock.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield mock
    finally:
        await runner.cleanup()
