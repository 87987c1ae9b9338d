"""The parts of the OpenAI API that voiceplay uses, on loopback: chat, a judge, speech and transcriptions."""

import asyncio
import io
import json
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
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


@dataclass(frozen=True)
class Asked:
    """A request for a structured answer."""

    body: dict[str, Any]

    @property
    def instructions(self) -> str:
        return self.body["messages"][0]["content"]

    @property
    def schema(self) -> dict[str, Any]:
        """From the instructions, which hold it whatever `response_format` is."""
        return json.loads(self.instructions.rpartition("\n")[2])

    @property
    def kind(self) -> str:
        """The hosted judge's are Statements, Grade, GoalOutcome and ClosingSentiment."""
        return self.schema["title"]

    @property
    def call(self) -> dict[str, Any]:
        return json.loads(self.body["messages"][1]["content"])

    @property
    def statements(self) -> dict[str, str]:
        """By their keys in the reply."""
        return self._listed("Statements")

    @property
    def dimensions(self) -> list[str]:
        return list(self._listed("Dimensions"))

    def _listed(self, heading: str) -> dict[str, Any]:
        found = re.search(rf"^{heading}: (.*)", self.instructions, re.MULTILINE)
        return json.loads(found[1]) if found else {}

    def favourably(self) -> Any:
        """Top scores, the first of each choice, no hard fail, and every statement true but those under `never`."""
        reply = _filled(self.schema, self.schema.get("$defs", {}))
        for key, statement in self.statements.items():
            reply[key]["holds"] = f"Never: {statement}" not in self.call.get("expectations", [])
        return _overlaid(reply, {"hard_fail": {"holds": False}} if "hard_fail" in reply else {})


def _filled(schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    if "$ref" in schema:
        return _filled(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _filled(schema["anyOf"][0], definitions)
    if "properties" in schema:
        return {name: _filled(part, definitions) for name, part in schema["properties"].items()}
    top = schema.get("maximum", 1)
    plain = {"string": "Nothing is wrong.", "number": top, "integer": top, "boolean": True, "array": [], "object": {}}
    return schema["enum"][0] if "enum" in schema else schema.get("const", plain.get(schema["type"]))


def _overlaid(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _overlaid(base.get(key), value) for key, value in changes.items()}


def scripted(
    *,
    scores: dict[str, float | None] | None = None,
    holds: dict[str, bool | None] | None = None,
    hard_fail: bool | None = False,
    outcome: str | None = "achieved",
    sentiment: str | None = "positive",
    evidence: Sequence[int] = (),
) -> Callable[[Asked], dict[str, Any]]:
    """A `judge` with these `scores` by dimension and `holds` by statement. None is unsure. The rest is favourable."""
    scores, holds, cited = scores or {}, holds or {}, {"evidence": list(evidence)}

    def judge(asked: Asked) -> dict[str, Any]:
        changes = {
            "dimensions": {name: cited | {"score": scores.get(name, 1)} for name in asked.dimensions},
            "hard_fail": cited | {"holds": hard_fail},
            "outcome": outcome,
            "sentiment": sentiment,
            **cited,
            **{key: cited | ({"holds": holds[s]} if s in holds else {}) for key, s in asked.statements.items()},
        }
        return {key: value for key, value in changes.items() if key in asked.schema["properties"]}

    return judge


@dataclass
class MockOpenAI:
    replies: Sequence[str] = ("Hello, I would like a refund.",)
    """One for each streaming chat request, in order. The last is repeated."""
    judge: Callable[[Asked], dict[str, Any] | str | web.Response | None] = lambda asked: None
    """Gives changes to the favourable answer, or the reply's whole text, or the whole response."""
    prompt_tokens: int | None = None
    """What a judge reports having read. None is a token for every four characters."""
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

    @property
    def asked(self) -> list[Asked]:
        return [Asked(request.body) for request in self.sent_to("chat/completions") if not request.body.get("stream")]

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
            return self._chat() if body.get("stream") else self._judged(Asked(body))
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

    def _judged(self, asked: Asked) -> web.StreamResponse:
        reply = self.judge(asked)
        if isinstance(reply, web.Response):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(_overlaid(asked.favourably(), reply or {}))
        read = len(json.dumps(asked.body["messages"])) // 4 // 10 * 10  # never a context's exact size
        read = read if self.prompt_tokens is None else self.prompt_tokens
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": read, "completion_tokens": len(text) // 4}
        return web.json_response({"object": "chat.completion", "choices": [choice], "usage": usage})

    def _chat(self) -> web.StreamResponse:
        reply = self.replies[min(len(self.sent_to("chat/completions")) - len(self.asked), len(self.replies)) - 1]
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


@contextmanager
def threaded_openai(**behaviour: Any) -> Iterator[MockOpenAI]:
    """The same on a thread of its own, for code that blocks, as a judge does. Set VOICEPLAY_JUDGE_CACHE=0 with it."""
    loop, serving = asyncio.new_event_loop(), mock_openai(**behaviour)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield asyncio.run_coroutine_threadsafe(serving.__aenter__(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(serving.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
